"""How every command does its work: with a progress bar, then a summary, then the files."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cuelab.analysis.output.document import Document
    from cuelab.analysis.output.findings import Findings, Reportable
    from cuelab.environments.cohort import Progress

BAR_AFTER, LINE_EVERY = 0.5, 3.0  # seconds


def show(document: "Document") -> None:
    """Print a document, with styles if this is a terminal."""
    from rich.console import Console

    if sys.stdout.isatty():
        Console().print(document)
    else:
        print(document, flush=True)


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar in a terminal, and a line now and then in a log."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    due = time.monotonic() + (BAR_AFTER if console.is_terminal else LINE_EVERY)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(title)

    def advance(done: int, total: int) -> None:
        nonlocal due
        bar.update(task, completed=done, total=total)
        if done < total and time.monotonic() > due:
            bar.start()
            if bar.disable:
                print(f"{title}: {done / total:.0%}", file=sys.stderr, flush=True)
                due = time.monotonic() + LINE_EVERY

    try:
        yield advance
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def claimed(out: Path | None, command: str, names: list[str]) -> Iterator[None]:
    """Hold the folder `out`, if there is one, having checked that `names` can be written in it."""
    from cuelab.analysis.output.folder import Folder

    with ExitStack() as on_leaving:
        if out:
            folder = Folder(out)
            on_leaving.enter_context(folder.held())
            folder.claim(command, names)
        yield


def show_and_save(
    summary: "Document", out: Path | None, save: "Callable[[Path, Progress], list[str]]"
) -> None:
    """The summary comes first, so that it is seen even if saving fails."""
    from cuelab.analysis.output.document import Document

    try:
        show(summary)
    finally:  # and the files are written even if nothing is reading the summary
        if out:
            with progress_bar("Writing files") as progress:
                names = save(out, progress)
    if out:
        show(Document("", f"Wrote in {out}: {', '.join(names)}"))


def report(
    title: str,
    work: "Callable[..., Reportable]",
    command: str,
    names: list[str],
    out: Path | None,
    form: str,
) -> None:
    """Check the folder, call `work(progress=...)`, then print and save what it found."""
    with claimed(out, command, names):
        with progress_bar(title) as progress:
            found = work(progress=progress)
        show_and_save(found.summary(), out, lambda path, _: found.save(path, figure_format=form))


def report_job(
    kind: "type[Findings]",
    work: "Callable[..., Findings]",
    seed: int | None,
    scheduler: str | None,
    out: Path | None,
    form: str,
) -> None:
    """`report` for a long job. Finished work is kept in `out`, and the same command resumes it."""
    job = partial(work, rng=seed, scheduler=scheduler, checkpoint=out)
    report(kind.stem.capitalize(), job, kind.stem, kind.file_names(form), out, form)
