from collections import defaultdict
from functools import cache

import attrs
import numpy as np
import pandas as pd
import pytest
from helpers import ROOT

import cuelab
from cuelab.analysis.benchmark.experiments import TRACKS, experiments
from cuelab.analysis.benchmark.report import Benchmark, benchmark
from cuelab.analysis.benchmark.running import responses
from cuelab.analysis.benchmark.scoring import is_shown, score, simulated_cells
from cuelab.learners.streams import Stream

ONE = Stream.of_subjects(1, "main", np.array([1]))


def named(name, track="repaired"):
    return next(each for each in experiments(track) if each.name == name)


@cache
def stimuli(row):
    """What is on at each step, and the outcome that comes in it."""
    steps = []
    for step in range(row.steps):
        on = [cue.name for cue in row.cues if cue.onset <= step < cue.offset]
        steps.append(([*on, row.context], row.outcome * (step == row.steps - 1)))
    return steps


# CCNLab's baselines, from their equations. Each yields a trial's responses, step by step.


def stepwise_rw(rows):
    weight = defaultdict(float)
    for row in rows:
        values = []
        for on, outcome in stimuli(row):
            values.append(sum(weight[name] for name in on))
            for name in on:
                weight[name] += 0.3 * (outcome - values[-1])
        yield values


def stepwise_td(rows):
    weight = defaultdict(float)
    longest = max(row.steps for row in rows)
    for row in rows:
        values, last, reward = [], [], 0
        end = [([], 0)] * (row.steps == longest)  # it never learns a shorter trial's last step
        for step, (on, outcome) in enumerate(stimuli(row) + end):
            now = [(name, step) for name in on]
            values.append(sum(weight[each] for each in now))
            error = reward + 0.98 * values[-1] - sum(weight[each] for each in last)
            for each in last:
                weight[each] += 0.3 * error
            last, reward = now, outcome
        yield values[: row.steps]


def stepwise_kalman(rows, fixed=False):
    names = sorted({name for row in set(rows) for on, _ in stimuli(row) for name in on})
    identity = np.eye(len(names))
    inputs = {row: [(1.0 * np.isin(names, on), y) for on, y in stimuli(row)] for row in set(rows)}
    weight, covariance = np.zeros(len(names)), identity
    for row in rows:
        values = []
        for x, outcome in inputs[row]:
            values.append(weight @ x)
            covariance = covariance + 0.01 * identity
            gain = covariance @ x / (x @ covariance @ x + 1)
            weight = weight + gain * (outcome - values[-1])
            shrinkage = np.outer(gain, x) @ covariance if fixed else gain @ x * covariance
            covariance = covariance - shrinkage
        yield values


BASELINES = {
    "rw": stepwise_rw,
    "td": stepwise_td,
    "kalman": stepwise_kalman,
    "kalman_fixed": lambda rows: stepwise_kalman(rows, fixed=True),
}


@cache
def baseline_responses(model, group):
    steps = np.zeros((len(group.rows), max(row.steps for row in group.rows)))
    for trial, values in enumerate(BASELINES[model](group.rows)):
        steps[trial, : len(values)] = values
    return steps[None, group.measured, : group.steps.cs.shape[1]]


@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize(
    "model", ["rw", "td", *(pytest.param(m, marks=pytest.mark.slow) for m in list(BASELINES)[2:])]
)
def test_the_scorer_gives_ccnlabs_baselines_their_scores(model, track):
    table = pd.read_csv(ROOT / "tests" / "reference" / "ccnlab_baselines.csv")
    expected = table[table["model"] == model].set_index("experiment")
    assert len(expected) == len(experiments(track)) == 30
    for each in experiments(track):
        given = {name: baseline_responses(model, group) for name, group in each.groups.items()}
        cells = simulated_cells(each, given)[0]
        row = expected.loc[each.name].fillna(0)
        assert score(each, cells) == pytest.approx(row[f"{track}_score"], abs=6e-5), each.name
        assert is_shown(each, cells, 0.001) == row[f"{track}_direction"], each.name


def test_the_repaired_data_score_1_and_show_their_own_directions():
    for each in experiments("repaired"):
        assert score(each, each.data) == pytest.approx(1)
        assert is_shown(each, each.data, 0.001)
        assert not is_shown(each, -each.data, 0.001)


def test_every_trial_lasts_its_steps():
    for track in TRACKS:
        for group in (group for each in experiments(track) for group in each.groups.values()):
            for row in set(group.rows):
                assert max((cue.offset for cue in row.cues), default=8) == row.steps


def test_a_trial_level_learner_meets_the_blank_steps_as_its_context_alone():
    group = named("Acquisition_ContinuousVsPartial").groups["continuous"]
    learner = cuelab.RescorlaWagner(alpha=0.5, beta=0.4)
    given = responses(group, learner, ONE)[0]
    # A and the context each gain 0.2, and then the context alone loses a fifth of that.
    assert given[1] == pytest.approx([0.16] * 4 + [0.36] * 4)


def test_a_real_time_learner_responds_with_its_value_at_each_step():
    group = named("Acquisition_ContinuousVsPartial").groups["continuous"]
    last = responses(group, cuelab.Learner.read("td"), ONE)[0, -1]
    assert (np.diff(last[3:]) > 0).all()
    assert last[-1] == pytest.approx(1, abs=0.05)


@attrs.frozen(kw_only=True)
class Squeamish(cuelab.RescorlaWagner):
    reach = 1.0


@pytest.fixture(scope="module")
def found():
    return benchmark({"$mine$": Squeamish(), "ours": cuelab.Learner.read("structure")}, rng=1)


def test_a_users_learner_is_scored_and_a_refusal_is_explained(found):
    table = found.table.set_index(["learner", "track", "experiment"])
    assert list(found.table) == ["learner", "track", "experiment", "score", "shown"]
    assert len(table) == 2 * 2 * 30
    assert table.loc["$mine$", "repaired", "Competition_Unblocking"].tolist() == [0, False]
    assert table.loc["$mine$", "repaired", "Competition_Overexpectation"]["shown"]
    text = " ".join(str(found).split())
    for words in ["Competition_Unblocking, which it refused", "not CCNLab's", "sixth", "tuned"]:
        assert words in text
    for (learner, track, experiment), row in table.iterrows():
        line = next(line for line in str(found).splitlines() if line.startswith(experiment))
        column = 1 + 2 * (learner == "ours") + TRACKS.index(track)
        assert line.split()[column] == f"{row['score']:z.2f}{'*' if row['shown'] else ''}"


def test_a_figure_has_the_data_beside_each_learner(found):
    figure = found.plot("Recovery_Renewal")
    data, _, ours = figure.subfigs[1].axes
    assert [bar.get_height() for bar in data.patches] == [27, 55]
    cells = found.cells.query("learner == 'ours' and track == 'repaired'")
    expected = cells.loc[cells["experiment"] == "Recovery_Renewal", "model"]
    assert [bar.get_height() for bar in ours.patches] == expected.tolist()
    with pytest.raises(cuelab.InputError, match="Recovery_Renewal"):
        found.plot("Recovery_Renewel")


def test_the_structure_learner_keeps_the_scores_that_the_manual_claims(found):
    totals = found.totals.set_index(["learner", "track"]).loc["ours"]
    assert totals.loc["repaired", "score"] >= 0.76
    assert totals.loc["repaired", "shown"] >= 26
    assert totals.loc["repaired", "clearly"] >= 23
    assert totals.loc["original", "score"] > 0.429  # CCNLab's TD


@pytest.mark.slow
def test_saving_writes_the_files_that_are_announced(found, tmp_path):
    assert sorted(found.save(tmp_path)) == sorted(Benchmark.file_names())
