"""The app's limits, and the cohort that its pages share."""

from cuelab.analysis.result import Result, simulate
from cuelab.environments.batch import Detail
from cuelab.environments.cohort import Progress, plan
from cuelab.environments.limits import check_rows, work_of
from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError

MAX_SUBJECTS = 5000
MAX_ROWS = 5_000_000
MINUTE = 1e11  # nanoseconds of work, roughly
LIVE_MINUTES = 2  # for a page that redraws at every change
ASKED_MINUTES = 30  # for one that waits for its button

_last: Result | None = None


def check_size(study: Study, detail: Detail = "responses", *, runs: float | None = None) -> None:
    """Refuse a job that is past the app's limits.

    Parameters
    ----------
    study
        What is run.
    detail
        The table that is wanted.
    runs
        For a job that is started by a button, how many times over it runs the study.
    """
    minutes = LIVE_MINUTES if runs is None else ASKED_MINUTES
    if sum(study.subjects.values()) > MAX_SUBJECTS:
        raise _past(f"{MAX_SUBJECTS:,} subjects")
    batches = plan(study, 0)
    if (runs or 1) * work_of(batches) > minutes * MINUTE:
        raise _past(f"about {minutes} minutes")
    if check_rows(batches, detail) > MAX_ROWS:
        raise _past(f"{MAX_ROWS:,} rows")


def _past(limit: str) -> InputError:
    return InputError(
        f"this job is past the app's limit of {limit}. Make it smaller, or press “Study file” at "
        "the top and run that file from the command line."
    )


def cohort(study: Study, progress: Progress, detail: Detail = "responses") -> Result:
    """The cohort of a `study`, watched for some `detail`. The last one is kept for other pages."""
    global _last  # noqa: PLW0603
    check_size(study, detail)
    result = _last
    if result is None or result.study != study:
        result = _last = simulate(study, progress=progress)
    if detail != "responses":
        result.watched(detail)
    return result
