from pathlib import Path

import numpy as np
from hypothesis import strategies as st

import cuelab
from cuelab import Phase, Protocol, Trial

ROOT = Path(__file__).parents[1]
RIVALS = ["rescorla-wagner", "pearce-kaye-hall", "mackintosh", "van-hamme-wasserman"]

BUILT_IN = sorted(
    kind for kind, part in cuelab.Learner.kinds().items() if part.__module__.startswith("cuelab.")
)

seeds = st.integers(0, 2**32)


def trials(cues="ABC", values=(0, 1, 2), most=3):
    shown = st.lists(st.sampled_from(cues), min_size=1, max_size=most, unique=True)
    return st.builds(Trial, shown, st.sampled_from(values), count=st.integers(1, 4))


@st.composite
def protocols(draw, **options):
    names = draw(
        st.sampled_from([["training"], ["pretraining", "training"], ["training", "posttraining"]])
    )
    return Protocol(
        [Phase(name, draw(st.lists(trials(**options), min_size=1, max_size=3))) for name in names]
    )


bayesians = st.fixed_dictionaries(
    {
        "inference": st.sampled_from(["particles", "kalman"]),
        "rules": st.sampled_from(
            [["linear-sum", "noisy-max"], ["max", "linear-sum"], ["noisy-max"]]
        ),
        "particles": st.sampled_from([1, 7, 50]),
        "policy": st.sampled_from(["select", "average", "timing"]),
        "resampling": st.sampled_from(["systematic", "multinomial", "stratified", "residual"]),
        "ess_threshold": st.sampled_from([1.0, 0.5, 0.0]),
        "slots": st.sampled_from([1, 2]),
        "drift": st.sampled_from(["present", "all"]),
    }
)
rivals = st.fixed_dictionaries({"kind": st.sampled_from(RIVALS), "configural": st.booleans()})
learners = bayesians | rivals


def run(design, subjects=3, rng=1, order="shuffled", task=None, **learner):
    return cuelab.simulate(
        cuelab.Study(design, subjects=subjects, order=order, learner=learner, task=task), rng=rng
    )


def answers(result, column="prediction", group=None):
    """Subjects by probes."""
    table = result.responses
    table = table if group is None else table[table["group"] == group]
    return table.pivot_table(index=["group", "subject"], columns="cues", values=column)


def final_weights(result):
    """Subjects by cues, under a learner with one rule."""
    table = result.weights
    return table[table["trial"] == table["trial"].max()].pivot(
        index="subject", columns="cue", values="mean"
    )


def assert_mean(sample, expected, slack=0.0):
    """Within 4.5 standard errors, and the `slack` that the reference itself has."""
    sample = np.asarray(sample, float)
    error = sample.std(ddof=1) / np.sqrt(len(sample)) if len(sample) > 1 else 0
    assert abs(sample.mean() - expected) <= 4.5 * error + slack, (sample.mean(), error, expected)
