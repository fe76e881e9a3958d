"""A laboratory of virtual subjects for causal learning and conditioning.

>>> import cuelab
>>> result = cuelab.simulate(cuelab.load("beckers2005-exp2"), rng=1)
>>> list(result.responses.columns[:8])
['group', 'subject', 'phase', 'trial', 'cues', 'outcome', 'prediction', 'response']
"""

import lazy_loader

__version__ = "0.2.0"

# The names in __init__.pyi load on first use, so that `cuelab --help` need not wait for NumPy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
