"""The manual as a site: python -m sphinx -W docs site"""

import cuelab

project = "cuelab"
author = copyright = "The cuelab developers"
release = cuelab.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_enable_extensions = ["colon_fence"]
myst_heading_anchors = 4
default_role = "code"
autodoc_member_order = "bysource"
autodoc_typehints = "none"
napoleon_use_ivar = True
html_theme = "furo"
html_title = "cuelab"


def setup(app):
    """The manual shows small CSV files, for which Pygments has no lexer."""
    from pygments.lexers.special import TextLexer

    app.add_lexer("csv", TextLexer)
