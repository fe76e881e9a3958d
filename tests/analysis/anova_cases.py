"""Designs and scores whose analyses were made in R. The scores come from a formula, not a run."""

import numpy as np

from cuelab import Study
from cuelab.analysis.statistics.factorial import Factorial

TRAINING = "training: 2A+ / 2B- [4 sessions] | test: A? / B? / C?"
CROSSED = {
    "drug": {"saline": ["g1", "g2", "g3"], "muscimol": ["g4", "g5", "g6"]},
    "delay": {"none": ["g1", "g4"], "short": ["g2", "g5"], "long": ["g3", "g6"]},
}
NESTED = {"drug": {"saline": ["g1", "g2"], "muscimol": ["g3", "g4"]}}
CASES = {
    "one group": ([9], {}, "training"),
    "balanced": ([8, 8], {}, "test"),
    "unbalanced": ([5, 11, 7], {}, "training"),
    "crossed and balanced": ([6] * 6, CROSSED, "test"),
    "crossed and unbalanced": ([4, 9, 6, 12, 5, 7], CROSSED, "training"),
    "pooled groups": ([4, 9, 6, 3], NESTED, "test"),
}


def case(name):
    """An analysis, and each subject's mean in each of its cells."""
    sizes, factors, phase = CASES[name]
    subjects = {f"g{number}": size for number, size in enumerate(sizes, 1)}
    groups = dict.fromkeys(subjects, TRAINING)
    study = Study(groups, subjects=subjects, factors=factors, task={"noise_sd": 1})
    analysis = Factorial.of(study, phase)
    means = {}
    for cell in analysis.cells:
        group, cue, session = int(cell.group[1]), "ABC".index(cell.label), cell.session or 1
        subject = np.arange(subjects[cell.group]) + 20 * group
        noise = np.sin(subject**2 * (1 + cue + 3 * session)) * (session + 2 * cue)
        trend = 0.3 * group * cue + 0.4 * session * (1 - cue) + 0.2 * (group % 3) * session
        means[cell] = trend + noise + np.cos(subject**2) * session
    return analysis, means
