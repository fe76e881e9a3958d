"""Contrasts, tables, figures and power on training trials, sessions and criteria."""

import re
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.cohort.wide import variable_names
from cuelab.analysis.output import saving
from cuelab.analysis.planning.pool import Pool
from cuelab.analysis.plots.evidence import evidence_curves
from cuelab.analysis.plots.responses import response_curves
from cuelab.analysis.plots.timeline import timeline_plot
from cuelab.analysis.statistics.contrasts import Contrast

RW = {"kind": "rescorla-wagner", "alpha": 0.4, "beta": 0.5}
DESIGN = "acquisition: 2A+ / 2B+@50% [3 sessions] | test: A? / B?"
STUDY = Study(dict.fromkeys("ab", DESIGN), learner=RW, task={"noise_sd": 9}, subjects=6)
MASTERY = Study(
    "mastery: 2A+ / 2B- [until 100%, at most 4 blocks] | test: A? / B?",
    learner=RW | {"alpha": 0.2},
    task={"noise_sd": 25},
    subjects=40,
)


@pytest.fixture(scope="module")
def result():
    return cuelab.simulate(STUDY, rng=1)


def by_session(result):
    return result.trials.pivot_table("response", "id", ["cues", "session"])


@pytest.mark.parametrize(
    ("text", "score"),
    [
        ("A[acquisition] - 50", lambda t: t["A"].mean(axis=1) - 50),
        ("50 – A[Acquisition, session 2]", lambda t: 50 - t["A", 2]),
        ("A[session 2] - -5", lambda t: t["A", 2] + 5),
        ("B[acquisition, sessions 2-3] - B[block 1]", lambda t: t["B"] @ [-1, 0.5, 0.5]),
        (
            "(A[session 3] - B[session 3]) - (A[session 1] - B[session 1])",
            lambda t: (t["A"] - t["B"]) @ [-1, 0, 1],
        ),
    ],
)
def test_contrasts_match_the_table_of_trials(result, text, score):
    expected = score(by_session(result))
    row = result.contrast(text).iloc[0]
    assert row["estimate"] == pytest.approx(expected.mean())
    assert row["p"] == pytest.approx(stats.ttest_1samp(expected, 0).pvalue)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A[acquisition, session 4] - 0", "no session 4.*last is 3"),
        ("A[sessions 1-999999999] - 0", "no session 4"),
        ("A[acquisition, day 2] - 0", "cannot follow a phase"),
        ("A[aquisition] - 0", "Did you mean 'acquisition'"),
        ("A[test, trials] - 0", "no training trial of A in test"),
        ("A - B - 5", "use brackets"),
        ("(A - B) - (A - B)", "both sides are the same"),
        ("5 - 3", "compare two things"),
        ("2*A - B", "each side is a probe"),
    ],
)
def test_a_bad_contrast_is_explained(text, message):
    with pytest.raises(InputError, match=message):
        Contrast.parse(text, STUDY)


PIECES = [*"AB()[]{},->*? ", "mean(", "5", "session 2", "test", " by ", " in ", "a", "group"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=10).map("".join))
def test_any_text_is_a_contrast_or_gets_a_message(text):
    with suppress(InputError):
        assert Contrast.parse(text, STUDY).cells


def test_serial_and_graded_cues_stand_beside_named_outcomes():
    study = Study("B>X>E1 / A>E2 / (a-b)>E1 | B>X? / X>B? / A*0.5? / A? / (a-b)?")
    contrast = Contrast.parse("mean(B>X>E1, A*0.5>(E2)) - mean(X>B>E1, (a-b)>E2)", study)
    assert {(cell.label, cell.outcome): w for cell, w in contrast.weights["main"].items()} == {
        ("B>X", "E1"): 0.5,
        ("A*0.5", "E2"): 0.5,
        ("X>B", "E1"): -0.5,
        ("(a-b)", "E2"): -0.5,
    }
    with pytest.raises(InputError, match="B>X has more than one outcome"):
        Contrast.parse("B>X - A>E1", study)


def test_ratings_have_a_mean_for_each_block():
    study = Study("training: 2A+ / 2B- / A? / B? [6 times, listed]", learner=RW)
    result = cuelab.simulate(study, rng=1)
    expected = 100 * (1 - 0.8 ** (2 * np.arange(1, 7)))
    rated = result.means.query("cues == 'A'")
    assert rated["session"].tolist() == [1, 2, 3, 4, 5, 6]
    assert rated["mean"].tolist() == pytest.approx(expected)
    assert all(f"{mean:.1f}" in str(result) for mean in expected)
    found = result.contrast("A - B", "A[training, trials, session 1] - 0")["estimate"]
    assert found.tolist() == pytest.approx([expected.mean(), 10])


def test_unequal_trials_under_a_criterion():
    result = cuelab.simulate(MASTERY, rng=1)
    each = by_session(result)["A"]
    counts = each.notna().sum()
    assert 0 < counts[4] < counts[1]
    means = result.session_means.query("cues == 'A' and kind == 'training'")
    assert means["n"].tolist() == counts.tolist()
    assert means["mean"].tolist() == pytest.approx(each.mean().tolist())
    late, whole = result.contrast("A[block 4] - 0", "A[mastery] - 0").itertuples()
    assert (late.n, late.estimate) == pytest.approx((counts[4], each[4].mean()))
    assert (whole.n, whole.estimate) == pytest.approx((40, each.mean(axis=1).mean()))
    wide = result.wide.set_index("id")
    np.testing.assert_allclose(wide["mastery_A_s4"], each[4].reindex(wide.index))
    line = response_curves(result, cues=["A"]).axes[0].lines[0]
    np.testing.assert_allclose(line.get_ydata().astype(float), each.mean())
    never = result.criteria.query("not reached")["id"]
    assert f"in 16 trials: {never.iloc[0]}, {never.iloc[1]}" in str(result)
    assert f"{40 - len(never)} of 40" in str(result)
    with pytest.raises(InputError, match="some subjects never have"):
        cuelab.power(MASTERY, "A[block 4] - 50", rng=1)


def pool_of(study, text, members):
    contrast = Contrast.parse(text, study)
    pool = Pool.empty(study, contrast, "main")
    return pool.with_members([pool.learn(1, range(members))]), contrast


@pytest.mark.parametrize(
    ("study", "text"),
    [
        (MASTERY, "A[mastery] - A[test]"),
        (Study("t: 2A+ / B- [4 times] | A?", learner=RW, subjects=40), "A[t, session 2] - A"),
        (
            Study(
                "a: 2A+ [2 sessions, task.gain=50] | b: A?",
                learner=RW,
                task={"kind": "rate", "counts": "expected"},
                subjects=40,
            ),
            "A[a, session 2] - A[b]",
        ),
    ],
)
def test_a_pool_gives_the_scores_of_a_run(study, text):
    pool, contrast = pool_of(study, text, 40)
    (expected,) = cuelab.simulate(study, rng=1).scores(contrast)
    np.testing.assert_allclose(pool.census(1, 1)[0], expected)


def test_each_cohort_from_a_pool_is_counterbalanced():
    learner = RW | {"alpha": {"tone": 1, "click": 0.2}}
    study = Study("A+ | A?", learner=learner, counterbalance={"A": ["tone", "click"]})
    pool, _ = pool_of(study, "A - 0", 10)
    drawn = pool.sample(pool.participants(1, np.arange(15)), 3)
    assert drawn == pytest.approx([50, 10, 50] * 5)


def test_power_with_counted_responses():
    study = Study("A+ | A? / B?", learner=RW, task="rate")
    counts = np.random.default_rng(1).poisson([[1.0], [2 / 6]], (4000, 2, 16))
    differences = counts[:, 0] - counts[:, 1]
    t = differences.mean(axis=1) / differences.std(axis=1, ddof=1) * 4
    found = cuelab.power(study, "A - B", [16], cohorts=4000, rng=1)
    assert found.table["power"].item() == pytest.approx(np.mean(abs(t) > 2.1314), abs=4 * 0.011)


def test_sweeps_and_designs_take_contrasts_on_sessions():
    study = Study("t: A+ [2 sessions]", learner=RW, contrasts="A[t, session 2] - 0")
    swept = cuelab.sweep(study, {"learner.alpha": [0.2, 0.4]}, rng=1)
    assert swept.table["estimate"].tolist() == pytest.approx([10, 20])
    noisy = cuelab.load(study, {"task.noise_sd": 20})
    assert cuelab.design(noisy, {"t": [1, 4]}, budget=8, rng=1).table["t"].tolist() == [4, 1]


def test_the_wide_table_has_a_row_for_each_subject(result):
    wide = result.wide.set_index("id")
    assert wide.index.is_unique
    assert len(wide) == 12
    np.testing.assert_allclose(wide["acquisition_B_s2"], by_session(result)["B", 2][wide.index])
    np.testing.assert_allclose(wide["test_A"], result.responses.query("cues == 'A'")["response"])


@given(st.lists(st.text(max_size=90) | st.sampled_from(["to", "A", "a", "a_2"]), max_size=6))
def test_wide_names_are_distinct_identifiers(texts):
    names = variable_names(texts)
    assert len({name.casefold() for name in names}) == len(texts)
    for name in names:
        assert re.fullmatch(r"[^\W\d_]\w*", name)
        assert len(name.encode()) <= 64
        assert name != "to"


def test_the_figure_table_chooses_orders_relabels_and_combines():
    figure = {"cues": {"Both": "mean(A, B)", "CS+": "A"}, "groups": {"All": ["b", "a"]}}
    result = cuelab.simulate(cuelab.load(STUDY, {"figure": figure}), rng=1)
    (ax,) = result.plot().axes
    assert [label.get_text() for label in ax.get_xticklabels()] == ["Both", "CS+"]
    responses = result.responses
    expected = [responses["response"].mean(), responses.query("cues == 'A'")["response"].mean()]
    assert [bar.get_height() for bar in ax.patches] == pytest.approx(expected)
    line = response_curves(result).axes[0].lines[0]
    expected = result.trials.groupby("session")["response"].mean()
    np.testing.assert_allclose(line.get_ydata().astype(float), expected)


@pytest.mark.parametrize(
    ("figure", "message"),
    [
        ({"cue": ["A"]}, "figure: unknown key 'cue'"),
        ({"cues": {"Blocked": "Q"}}, "figure: cues: no trial shows Q"),
        ({"cues": {"Late": "A[session 9]"}}, "no session 9"),
        ({"cues": {"Blocked": 3}}, "must be text"),
        ({"groups": ["c"]}, "figure: groups: unknown group 'c'"),
    ],
)
def test_a_bad_figure_table_is_refused_before_the_run(figure, message):
    with pytest.raises(InputError, match=message):
        cuelab.simulate(cuelab.load(STUDY, {"figure": figure}), progress=pytest.fail)


def test_several_outcomes_get_colours_or_panels():
    design = "2A>E1 / 2B>E2"
    (ax,) = cuelab.simulate(Study(design, learner=RW), rng=1).plot().axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["E1", "E2"]
    two = cuelab.simulate(Study(dict.fromkeys("ab", design), learner=RW), rng=1)
    assert [ax.get_title() for ax in two.plot().axes] == ["E1", "E2"]


def test_curves_by_trial_count_each_cues_trials():
    result = cuelab.simulate(Study("4A+ / 4B-", learner=RW), rng=1)
    line = response_curves(result, cues=["A"]).axes[0].lines[0]
    assert list(line.get_ydata()) == pytest.approx(100 * (1 - 0.8 ** np.arange(4)))


def test_curves_of_weights_and_evidence():
    result = cuelab.simulate("beckers2005-exp2", rng=1, subjects=4)
    legend = cuelab.learning_curves(result).axes[1].get_legend()
    assert [text.get_text() for text in legend.get_texts()] == list(result.study.cues)
    assert "Not drawn: G, H" in cuelab.learning_curves(result, cues=["X"]).get_supxlabel()
    ends = [ax.lines[0].get_ydata()[-1] for ax in evidence_curves(result).axes]
    assert ends == pytest.approx(result.bayes_factors["log_bayes_factor"].tolist())


def test_show_states_the_procedure_and_draws_timelines(command, tmp_path):
    (tmp_path / "study.toml").write_text(
        """
        timing = { gap = 5, trace = 5 }
        counterbalance = { B = ["tone", "click"] }
        factors.drug = { no = ["a"], yes = ["b"] }
        treatments.b = { learner.drift_sd = 0.1 }
        groups.a.training = "B>X+"
        groups.b.training = "B>X+"
        """
    )
    out = command("show", "study.toml", "--out", "drawn").out
    for text in ("gap 5 s", "B is tone / click", "no (a), yes (b)", "learner.drift_sd = 0.1"):
        assert text in out
    assert f"{'·' * 15}{'█' * 10}{'·' * 6}  15 to 25" in out
    assert f"{'·' * 30}▲  at 30" in out
    assert (tmp_path / "drawn" / "timeline.png").exists()
    bars = timeline_plot(tmp_path / "study.toml").axes[0].patches
    assert [(bar.get_x(), bar.get_width()) for bar in bars] == [(0, 10), (15, 10)]


def test_a_large_state_is_written_only_on_request(tmp_path, monkeypatch):
    result = cuelab.simulate(Study("2AB+ [2 sessions]", learner="heidi", subjects=2), rng=1)
    name = f"state-{result.own_variables[0]}.csv"
    monkeypatch.setattr(saving, "MOST_UNASKED_ROWS", 3)
    assert {name, "sessions.png"} <= set(result.save(tmp_path, tables=["state"]))
    assert set(pd.read_csv(tmp_path / name)["trial_type"]) == {"AB+"}
    result.save(tmp_path)
    assert not (tmp_path / name).exists()
    assert name in saving.left_out(result, ["weights"])[0]
    assert 'alt="Links between stimuli"' in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_the_main_figure_does_not_import_seaborn():
    code = "import cuelab, sys; cuelab.simulate('A+').plot(); sys.exit('seaborn' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
