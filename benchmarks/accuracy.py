"""How far the default inference is from a far more exact run: python benchmarks/accuracy.py

Every library design runs with no count of particles, as it is and with ten times the trials.
"""

import sys

import attrs

import cuelab
from cuelab.protocols import library

MORE = 16  # times the default's particles or filters


def longer(study: cuelab.Study, times: int) -> cuelab.Study:
    def recount(_: cuelab.Phase, trial: cuelab.Trial) -> cuelab.Trial:
        return trial if trial.is_probe else attrs.evolve(trial, count=trial.count * times)

    groups = {name: protocol.map_trials(recount) for name, protocol in study.groups.items()}
    return attrs.evolve(study, groups=groups)


def gap(study: cuelab.Study) -> tuple[float, bool]:
    """The largest error in a mean prediction, and whether the summary says that there is one."""
    learner = study.learner
    if learner.method == "kalman" and not study.evidence_phases:
        exact = {"learner.rules": ["linear-sum"]}  # the prior's rule, for which one filter is exact
    else:
        exact = {"learner.inference": learner.method, "learner.particles": MORE * learner.count}
    default = cuelab.simulate(study, rng=1)
    reference = cuelab.simulate(cuelab.load(study, exact), rng=1)
    worst = (default.means["prediction"] - reference.means["prediction"]).abs().max()
    return worst, any("cannot be given" in remark for remark in default.remarks)


if __name__ == "__main__":
    print("| design | trials | largest error | the summary warns |\n|---|---|---|---|")
    for name in sys.argv[1:] or library.names():
        for times in (1, 10):
            worst, warns = gap(longer(cuelab.load(name, {"learner.particles": None}), times))
            print(f"| {name} | ×{times} | {worst:.4f} | {'yes' if warns else 'no'} |", flush=True)
