import xml.etree.ElementTree as ET

import numpy as np
import pytest
from helpers import answers, run
from scipy import stats

import cuelab
from cuelab import InputError, Study
from cuelab.analysis.plots.style import render
from cuelab.analysis.replications.claims import Claim, Estimate
from cuelab.analysis.statistics.diagnostics import evidence_label


@pytest.fixture(scope="module")
def result():
    return cuelab.simulate("beckers2005-exp2", rng=1, subjects={"additive": 12, "subadditive": 9})


def test_the_tables_have_their_columns(result):
    start = ["group", "subject", "phase", "trial"]
    answer = ["cues", "outcome", "prediction", "response"]
    assert list(result.responses) == [*start, *answer, "session", "id"]
    assert list(result.trials) == [*start, *answer, "value", "session", "id"]
    assert list(result.weights) == [*start, "rule", "outcome", "cue", "mean", "sd", "id"]
    assert list(result.models) == [
        *start[:3],
        "rule",
        "log_evidence",
        "probability",
        "weight",
        "id",
    ]
    assert [
        len(t) // 21 for t in (result.responses, result.trials, result.weights, result.models)
    ] == [4, 80, 80 * 2 * 8, 8]


def test_a_trial_is_measured_before_its_feedback():
    result = run("3A+", 1, kind="rescorla-wagner", alpha=1, beta=0.5)
    assert result.trials["prediction"].tolist() == [0, 0.5, 0.75]
    assert result.weights["mean"].tolist() == [0.5, 0.75, 0.875]


def test_contrasts_match_scipy(result):
    first, second = (answers(result, "response", group) for group in result.study.groups)
    within = result.contrast("K - X in additive").iloc[0]
    paired = stats.ttest_rel(first["K"], first["X"])
    assert (within.statistic, within.p, within.low, within.high) == pytest.approx(
        (*paired, *paired.confidence_interval())
    )
    assert within.effect_size == pytest.approx(paired.statistic / np.sqrt(12))
    between = result.contrast("mean(K, L) − x by subadditive - additive").iloc[0]
    scores = [(each["K"] + each["L"]) / 2 - each["X"] for each in (second, first)]
    assert (between.statistic, between.p) == pytest.approx(
        tuple(stats.ttest_ind(*scores, equal_var=False))
    )
    assert between.effect_size == pytest.approx(
        stats.ttest_ind(*scores).statistic * np.sqrt(1 / 12 + 1 / 9)
    )
    assert result.contrast("K - X")["groups"].tolist() == [
        "additive, subadditive",
        "additive",
        "subadditive",
    ]


def test_more_than_two_groups_get_an_anova():
    rats = cuelab.simulate("beckers2006-exp1", rng=1)
    samples = [answers(rats, "response", group)["X"] for group in rats.study.groups]
    assert rats.contrast("X by group")["statistic"].item() == pytest.approx(
        stats.f_oneway(*samples).statistic
    )


def test_subjects_who_do_not_differ_get_no_test():
    row = run("8A+ | 8AX+", kind="rescorla-wagner").contrast("A - X").iloc[0]
    assert row.estimate > 0
    assert np.isnan([row.p, row.effect_size]).all()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Q - X", "no probe of Q"),
        ("X", "compare two things"),
        ("K - X - L", "compare two"),
        ("K + L - X", "mean"),
        ("X - X", "same"),
        ("K - X in aditive", "Did you mean 'additive'"),
        ("X by sex", "after 'by'"),
        ("K - ", "each side"),
    ],
)
def test_a_bad_contrast_says_why(result, text, cause):
    with pytest.raises(InputError, match=cause):
        result.contrast(text)


def test_a_probe_in_two_phases_must_be_named():
    result = cuelab.simulate("extinction", rng=1)
    with pytest.raises(InputError, match=r"A\[after\]"):
        result.contrast("A - A[before]")


def test_the_summary(result):
    text = str(result.summary())
    for part in (
        "8G+ / 8H+ / 8GH++ / 8I+ / 8Z-",
        "SE",
        "noisy-max",
        "Evidence phases: pretraining.",
        "Seed 1,",
    ):
        assert part in text
    assert "Monte Carlo failure" not in text
    assert "No phase counted as evidence" in str(run("8A+ / 8B+ / 8AB+").summary())
    assert "evidence" not in str(run("8A+").summary())
    assert "clipped" in str(run("20A++", kind="rescorla-wagner").summary())


@pytest.mark.parametrize(
    ("design", "learner"),
    [("280AX+", {}), ("pretraining: 8G+ / 8H+ / 8GH++", {"preset": "supplement"})],
)
def test_the_summary_says_when_particles_fail(design, learner):
    assert "mostly Monte Carlo failure" in str(run(design, 24, **learner, particles=100))
    exact = run(design, 24, **learner, inference="kalman", rules=["linear-sum"])
    assert "Monte Carlo" not in str(exact.summary())


def test_real_differences_are_not_blamed_on_particles():
    study = Study("AX+", learner={"particles": 2000}, spread={"learner.prior_mean.X": 2})
    assert not cuelab.simulate(study, rng=1).monte_carlo.failed


def test_bayes_factor_labels():
    labels = [evidence_label(np.log(factor)) for factor in (0.5, 2, 5, 50, 500)]
    assert labels == [
        "supports the other",
        "barely worth mentioning",
        "substantial",
        "strong",
        "decisive",
    ]


def test_the_group_comparison_draws_the_means_and_every_subject(result):
    ax = cuelab.group_comparison(result)
    assert sorted(bar.get_height() for bar in ax.patches) == pytest.approx(
        sorted(result.means["mean"])
    )
    assert sorted(ax.collections[0].get_offsets()[:, 1]) == pytest.approx(
        sorted(result.responses["response"])
    )
    bars = sorted(bar.get_center()[0] for bar in ax.patches)
    assert sorted(ax.lines[0].get_xdata()) == pytest.approx(bars)


def test_the_other_plots_draw_their_data(result):
    curves = cuelab.learning_curves(result, cues=["X"], rule="noisy-max")
    weights = result.weights.query("group == 'additive' and rule == 'noisy-max' and cue == 'X'")
    assert curves.axes[0].lines[0].get_ydata() == pytest.approx(
        weights.groupby("trial")["mean"].mean().to_numpy()
    )
    assert len(cuelab.individual_curves(result, "X").lines) > 12
    heights = [bar.get_height() for bar in cuelab.evidence_ratios(result).patches]
    assert heights == pytest.approx(result.bayes_factors["log_bayes_factor"].tolist())
    clouds = cuelab.particle_clouds(result, ["A", "X"], after=[0, 80])
    assert clouds.axes[1].collections[0].get_offsets()[:, 1].mean() == pytest.approx(
        answers(result)["X"].iloc[0], abs=1e-5
    )
    bars = (
        cuelab.spread_by_particles("forward-blocking", counts=[10, 1000], rng=1)
        .collections[0]
        .get_segments()
    )
    assert np.ptp(bars[0][:, 1]) > 2 * np.ptp(bars[1][:, 1])


NAMES = ["=1+1", "$x^$ and $y$", "<b>[bold red]hi", "_under"]


def test_users_text_stays_text(tmp_path):
    design = {"pretraining $a^$": "2($b^$)+ / 2(<i>)+", "@test": "($b^$)?"}
    result = cuelab.simulate(
        Study(dict.fromkeys(NAMES, design), name="<script>$\\bad$", subjects=2), rng=1
    )
    result.save(tmp_path, figure_format="svg")
    drawn = {element.text for element in ET.parse(tmp_path / "figure.svg").iter()}
    assert {*NAMES, "<script>$\\bad$"} <= drawn
    assert all(name in str(result.summary()) for name in NAMES)
    assert "\n'=1+1,1,'@test," in (tmp_path / "responses.csv").read_text("utf-8")
    for page in (
        (tmp_path / "report.html").read_text("utf-8"),
        result._repr_html_(),
        result.study._repr_html_(),
        result.study.groups["=1+1"]._repr_html_(),
    ):
        assert not any(tag in page for tag in ("<b>", "<i>", "<script>"))
        assert "&lt;i&gt;" in page
    assert render(
        cuelab.compare(result.study, ["null", "bayesian"], rng=1).plot(), "pdf"
    ).startswith(b"%PDF")
    with pytest.raises(InputError, match="control character"):
        Study({"\x1b[31m": "A+"})


def test_compare_gives_every_learner_the_same_trials():
    found = cuelab.compare(
        "partial-reinforcement", ["bayesian", "rescorla-wagner+configural"], rng=1
    )
    first, second = (result.trials["value"] for result in found.results.values())
    assert first.equals(second)
    assert found.table["learner"].nunique() == 2


def test_the_scoreboard_shows_the_textbook_successes_and_failures():
    names = [
        "forward-blocking",
        "backward-blocking",
        "negative-patterning",
        "latent-inhibition",
        "biconditional",
    ]
    learners = [
        "rescorla-wagner",
        "rescorla-wagner+configural",
        "van-hamme-wasserman",
        "pearce-kaye-hall",
        "null",
    ]
    board = cuelab.phenomena(names, learners, rng=1).board
    assert board["rescorla-wagner"].tolist() == ["shown", "absent", "reversed", "absent", "absent"]
    assert board.loc[["negative-patterning", "biconditional"], learners[1]].tolist() == [
        "shown",
        "shown",
    ]
    assert board.loc["backward-blocking", "van-hamme-wasserman"] == "shown"
    assert board.loc["latent-inhibition", "pearce-kaye-hall"] == "shown"
    assert set(board["null"]) == {"absent"}


def test_verdicts_follow_from_estimates():
    checks = [Estimate(mean, 0.1).above() for mean in (1, 0.1, -1)]
    assert checks == [True, None, False]
    verdicts = [
        Claim("", {}, some).verdict for some in ([True], [True, False], [False, None], [True, None])
    ]
    assert verdicts == ["holds", "holds in part", "fails", "undecided"]


def test_replications_report_failures_too():
    table = cuelab.replicate(["3.3", "3.2", "4.4"], rng=1).table
    assert table["verdict"].tolist() == [
        "holds",
        "fails",
        "holds",
        "holds in part",
        "holds",
        "fails",
    ]
    assert (table["reason"].astype(bool) == (table["verdict"] != "holds")).all()
    assert "X 0.605" in table["ours"][3]
