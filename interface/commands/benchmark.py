"""The command that scores learners on a public benchmark."""

from functools import partial

from cuelab.commands import terminal
from cuelab.commands.options import Format, Learners, Out, Seed, words


def benchmark(
    learners: Learners = "", seed: Seed = None, out: Out = None, form: Format = "png"
) -> None:
    """Score learners on the data of 30 conditioning experiments."""
    from cuelab.analysis.benchmark.report import Benchmark, benchmark

    work = partial(benchmark, words(learners), rng=seed)
    terminal.report("Scoring", work, Benchmark.stem, Benchmark.file_names(form), out, form)
