"""While a first run compiles one kind of inference, a spare core compiles the other."""

import logging
import subprocess
import sys

# By the module whose kernel is being compiled, a learner that needs the other kernel.
_OTHER = {"particles": "{}", "kalman": "{'particles': 2}"}
_SCRIPT = "import cuelab; cuelab.simulate(cuelab.Study('A+', subjects=1, learner={}))"


def compile_the_rest(record: logging.LogRecord) -> bool:
    """A filter for cuelab's log, which lets every record through and acts on that of compiling."""
    learner = _OTHER.get(getattr(record, "compiling", ""))
    if learner is not None:
        from cuelab.environments.threads import cores

        if cores() > 1:
            quiet = subprocess.DEVNULL
            command = [sys.executable, "-P", "-c", _SCRIPT.format(learner)]
            subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet)
    return True
