"""Time every feature on a small and a large input, through Python and the command line.

python benchmarks/features.py [WORD]
"""

import sys
import tempfile
from collections.abc import Callable
from typing import Any

from timing import command_seconds, seconds

import cuelab

BECKERS = "beckers2005-exp2"
DESIGN = cuelab.load(BECKERS).groups
HUNDRED = " / ".join(f"4A{i}B{i}+" for i in range(50))
NOISY = {"task.noise_sd": 20}
RATS = {
    "acquisition": {"trials": "4A+ / 4B-", "sessions": 8, "context": "K", "iti": 90},
    "extinction": {"trials": "4A- / 4B-", "sessions": 4, "context": "L", "iti": 90},
}
RIVAL = {"learner.kind": "rescorla-wagner"}


class Mean(cuelab.Rule):
    def predict(self, weights: Any) -> Any:
        return weights.mean(axis=0)


def cohort(source: Any, **learner: Any) -> Callable[[int], object]:
    study = cuelab.load(
        cuelab.Study(source) if isinstance(source, dict) else source,
        {f"learner.{k}": v for k, v in learner.items()},
    )
    return lambda size: cuelab.simulate(study, rng=1, subjects=size).responses


def rats(size: int) -> cuelab.Result:
    groups = {"one": RATS, "other": RATS}
    study = cuelab.Study(groups, species="rat", learner="rescorla-wagner", task="rate")
    return cuelab.simulate(study, rng=1, subjects=size)


def step(trials: int) -> None:
    subject = cuelab.Subject(rng=1)
    for _ in range(trials):
        subject.learn("AX+").probe("X")


def save(size: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        cuelab.simulate(BECKERS, rng=1, subjects=size).save(folder)


def fit(size: int, *free: str, **options: Any) -> object:
    study = cuelab.load("12A+ / 12B- | 6AX+ / 6BY+ | X? / Y?", RIVAL | {"task.noise_sd": 10})
    varied = cuelab.load(study, {"spread.learner.alpha": 0.05})
    data = cuelab.simulate(varied, rng=1, subjects=size).trials
    return cuelab.fit(study, data, ["learner.alpha", *free], rng=2, **options)


# Each is what is timed, and its small and large size: subjects a group, unless it says otherwise.
FEATURES: dict[str, tuple[Callable[[int], object], int, int]] = {
    "`beckers2005-exp2`, with its 100 particles": (cohort(BECKERS), 24, 2400),
    "the same design, the theory's own answer": (cohort(DESIGN), 24, 2400),
    "32 trials of six cues": (cohort("16ABCDEF+ / 16ABCGHI-"), 24, 2400),
    "a hundred cues, 200 trials": (cohort(HUNDRED), 24, 2400),
    "the same in a shared context": (cohort(f"{HUNDRED} [in context K]"), 24, 240),
    "noisy-OR and noisy-logic": (
        cohort("15A+ | 15AX+ / 15B-", rules=["noisy-or", "noisy-logic"]),
        24,
        2400,
    ),
    "`grid`": (cohort(BECKERS, inference="grid"), 24, 240),
    "a rule in NumPy": (cohort(BECKERS, rules=[Mean()]), 24, 2400),
    "Rescorla-Wagner": (cohort(BECKERS, kind="rescorla-wagner"), 24, 24_000),
    "`comparator`": (cohort(BECKERS, kind="comparator"), 24, 2400),
    "`td`, with intervals": (cohort({"g": RATS}, kind="td"), 24, 2400),
    "`kalman-td`, with intervals": (cohort({"g": RATS}, kind="kalman-td"), 24, 240),
    "`latent-cause`": (cohort("20A+ / 20B- | 20AX+", kind="latent-cause"), 24, 240),
    "`structure`": (cohort(BECKERS, kind="structure"), 24, 2400),
    "training to a criterion": (cohort("4A+ / 4B+ / 8AB- / 4C+ [until 70%]"), 24, 2400),
    "12 sessions of rates, with ANOVAs": (lambda size: rats(size).summary(anova=True), 24, 2400),
    "stepping and probing a `Subject` (trials)": (step, 50, 5000),
    "summary": (lambda size: str(cuelab.simulate(BECKERS, rng=1, subjects=size)), 24, 2400),
    "the usual tables, figures and report": (save, 24, 2400),
    "`fit`, 36 trials each": (fit, 24, 1000),
    "`fit`, with a spread": (lambda size: fit(size, "spread.learner.alpha"), 24, 200),
    "`fit`, each subject": (lambda size: fit(size, per_subject=True), 4, 40),
    "`power` (cohorts of 48)": (
        lambda size: cuelab.power(cuelab.load(BECKERS, NOISY), cohorts=size, rng=1),
        100,
        1000,
    ),
    "`sweep` (points)": (
        lambda size: cuelab.sweep(BECKERS, {"learner.drift_sd": f"0.1:1:{size}"}, rng=1),
        10,
        1000,
    ),
}
COMMANDS = (
    f"run {BECKERS} --subjects 2400 --out out",
    f"compare {BECKERS} --out out",
    "phenomena --out out",
    "benchmark --out out",
    "replicate --out out",
    "fit spicer2021 spicer2021 --out out",
    f"power {BECKERS} --set task.noise_sd=20 --sizes 8,16,24,32,40,48 --out out",
    f"sweep {BECKERS} --vary learner.drift_sd=0.1:1:10 --vary learner.hidden_sd=0.1:1:10 --out out",
    "recover backward-blocking --set task.noise_sd=10 --learners "
    "bayesian,van-hamme-wasserman --out out",
    f"design {BECKERS} --set task.noise_sd=20 --free elemental=1:16 --free compound=1:16 --out out",
)


def main(word: str = "") -> None:
    print("| in Python | small | seconds | large | seconds |\n|---|---|---|---|---|")
    for name, (work, *sizes) in FEATURES.items():
        if word in name:
            cells = (f"{size:,} | {seconds(lambda: work(size), 0.2, 1):.2g}" for size in sizes)  # noqa: B023
            print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print("\n| command | seconds |\n|---|---|")
    for command in COMMANDS:
        if word in command:
            print(
                f"| `cuelab {command.removesuffix(' --out out')}` | "
                f"{command_seconds(*command.split(), fewest=1):.1f} |",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:2])
