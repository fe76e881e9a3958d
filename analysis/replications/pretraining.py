"""Figures 3.3 to 3.11: pretraining and posttraining, in people and rats."""

from matplotlib.axes import Axes

from cuelab.analysis.plots.groups import evidence_ratios, group_comparison
from cuelab.analysis.replications.claims import (
    SLIGHT,
    Bench,
    Claim,
    Estimate,
    Replication,
    answers,
    both,
    first_runs,
)
from cuelab.analysis.result import Result
from cuelab.analysis.statistics.diagnostics import log_ratios
from cuelab.environments.files import load
from cuelab.environments.study import Study

GROUPS = ("additive", "subadditive")
WITH_MAX = ["linear-sum", "max", "noisy-max"]
FILTER = "particles (4000)"
RATIOS = (
    "Bars: mean of 25 runs ± 1 SE. Points: runs. Above the dashed threshold, the rule is preferred."
)
RATINGS = "Bars: mean of 25 runs ± 1 SD. Points: runs."


def _pretraining(species: str = "human", **groups: str) -> Study:
    """A study whose `groups` have only these trials, as pretraining."""
    phases = {name: {"pretraining": trials} for name, trials in groups.items()}
    return Study(phases, species=species)


def _margin(result: Result, group: int, rule: int) -> Estimate:
    """How far a group's log ratio for a rule, against the first rule, lies above its threshold."""
    ratio, threshold = log_ratios(result.groups[group], rule)
    return Estimate.of(ratio - threshold)


def _selects(
    text: str, result: Result, ax: Axes, title: str, reason: str = "", *, legend: bool = True
) -> Claim:
    """The claim that a max rule passes its threshold in the subadditive group, and in no other."""
    evidence_ratios(first_runs(result), ax, legend=legend).set_title(title)
    rules = result.study.learner.candidates
    margins = {}
    checks: dict[int, bool | None] = {}  # by rule
    for group, name in enumerate(result.study.groups):
        for rule in range(1, len(rules)):
            margin = _margin(result, group, rule)
            if len(rules) > 2:
                margins[f"{name}, {rules[rule]}"] = margin
            else:
                margins[name] = margin
            if name != "subadditive":
                margin = -margin
            checks[rule] = both(checks.get(rule, True), margin.above())
    return Claim(f"{text} (log ratio over threshold)", margins, list(checks.values()), reason)


@Replication("fig3.3", "Rule selection in people", 2, FILTER, RATIOS)
def human_selection(bench: Bench, axes: list[Axes]) -> list[Claim]:
    exp2 = load("beckers2005-exp2").groups
    study = _pretraining(
        additive=exp2["additive"].phases[0].notation,
        subadditive=exp2["subadditive"].phases[0].notation,
    )
    text = "Additive pretraining selects linear-sum, and subadditive pretraining a max rule"
    reason = "In this order the max rules win in both groups, so the result depends on shuffling."
    shuffled = bench.run(study, order="shuffled", rules=WITH_MAX)
    listed = bench.run(study, order="listed", rules=WITH_MAX)
    return [
        _selects(f"{text}: shuffled trials", shuffled, axes[0], "shuffled", legend=False),
        _selects(f"{text}: G+, then H+, then GH", listed, axes[1], "G+, then H+, then GH", reason),
    ]


@Replication("fig3.8", "Rule selection without fillers", 2, FILTER, RATIOS)
def human_selection_without_fillers(bench: Bench, axes: list[Axes]) -> list[Claim]:
    study = _pretraining(additive="8G+ / 8H+ / 8GH++", subadditive="8G+ / 8H+ / 8GH+")
    text = "Pretraining selects the rule in the design of Table 3.5"
    claims = []
    for name, ax in zip(("human", "supplement"), axes, strict=True):
        title = f"{name} set"
        result = bench.run(study, preset=name)
        claim = _selects(f"{text}: {title}", result, ax, title, legend=ax is axes[-1])
        # Even 4000 particles misjudge the size of the ratio when the SDs are narrow.
        exact = bench.run(study, preset=name, inference="kalman")
        estimates = {**claim.estimates, "additive by kalman": _margin(exact, group=0, rule=1)}
        claims.append(claim._replace(estimates=estimates))
    return claims


@Replication("fig3.5", "Rule selection in rats", 1, FILTER, RATIOS)
def rat_selection(bench: Bench, axes: list[Axes]) -> list[Claim]:
    study = _pretraining("rat", subadditive="4C+ / 4D+ / 4CD+", irrelevant="4C+ / 4D+ / 4E+")
    result = bench.run(study)
    text = "Rats select noisy-max after subadditive pretraining, and linear-sum after irrelevant"
    return [_selects(text, result, axes[0], "")]


@Replication("fig3.6", "Rule selection in rats, with max", 1, FILTER, RATIOS)
def rat_selection_with_max(bench: Bench, axes: list[Axes]) -> list[Claim]:
    study = _pretraining("rat", additive="4C+ / 4D+ / 4CD++", subadditive="4C+ / 4D+ / 4CD+")
    text = "Rats select linear-sum after additive pretraining, and a max rule after subadditive"
    return [_selects(text, bench.run(study, rules=WITH_MAX), axes[0], "")]


def _ratings(bench: Bench, name: str, ax: Axes, title: str = "", *, legend: bool = True) -> Result:
    """Run the library's design of this `name`, and draw its responses."""
    result = bench.run(name)
    group_comparison(first_runs(result), ax, error="sd", legend=legend).set_title(title)
    return result


def _blocking(result: Result) -> dict[str, Estimate]:
    """In each group, how far the control cue K lies above the blocked cue X."""
    blocking = {}
    for group in GROUPS:
        answer = answers(result, group)
        blocking[group] = Estimate.of(answer["K"] - answer["X"])
    return blocking


def _effect(blocking: dict[str, Estimate]) -> Estimate:
    return blocking["additive"] - blocking["subadditive"]


@Replication("fig3.4", "Ratings after pretraining", 1, FILTER, RATINGS)
def human_ratings(bench: Bench, axes: list[Axes]) -> list[Claim]:
    blocking = _blocking(_ratings(bench, "beckers2005-exp2", axes[0]))
    additive, subadditive = blocking.values()
    return [
        Claim(
            "X is blocked after additive pretraining", {"K − X": additive}, [additive.above(SLIGHT)]
        ),
        Claim(
            "Blocking is weaker after subadditive pretraining, and is gone (K − X)",
            blocking,
            [_effect(blocking).above(), subadditive.near()],
            "It is weaker and not gone: under noisy-max a trained A still explains most of "
            "the outcome.",
        ),
    ]


@Replication("fig3.7", "Suppression ratios in rats", 1, FILTER, RATINGS)
def rat_suppression(bench: Bench, axes: list[Axes]) -> list[Claim]:
    result = _ratings(bench, "beckers2006-exp1", axes[0])
    gaps = {}
    for pretraining in ("irrelevant", "subadditive"):
        experimental = answers(result, f"{pretraining}-experimental", "response")["X"]
        control = answers(result, f"{pretraining}-control", "response")["X"]
        gaps[pretraining] = Estimate.of(experimental) - Estimate.of(control)
    return [
        Claim(
            "Rats show blocking after irrelevant pretraining, and none after subadditive "
            "pretraining (suppression ratio, experimental − control)",
            gaps,
            [
                gaps["irrelevant"].above(),
                (gaps["irrelevant"] - gaps["subadditive"]).above(),
                gaps["subadditive"].near(margin=SLIGHT / 2),
            ],
            "The direction holds, but noisy-max leaves some blocking.",
        )
    ]


@Replication("fig3.9", "Forward and backward blocking after pretraining", 2, FILTER, RATINGS)
def forward_and_backward(bench: Bench, axes: list[Axes]) -> list[Claim]:
    forward_result = _ratings(bench, "beckers2005-exp2", axes[0], "forward", legend=False)
    backward_result = _ratings(bench, "beckers2005-exp3-backward", axes[1], "backward")
    forward = _effect(_blocking(forward_result))
    backward = _effect(_blocking(backward_result))
    return [
        Claim(
            "Pretraining changes backward blocking, and less than forward blocking (group "
            "difference in K − X)",
            {"forward": forward, "backward": backward},
            [backward.above(), (forward - backward).above()],
        )
    ]


@Replication("fig3.10", "Release from overshadowing", 1, FILTER, RATINGS)
def release(bench: Bench, axes: list[Axes]) -> list[Claim]:
    result = _ratings(bench, "beckers2005-exp3-release", axes[0])
    gains = {group: -blocking for group, blocking in _blocking(result).items()}
    return [
        Claim(
            "A− releases X from overshadowing (X − K)",
            gains,
            [gain.above(SLIGHT) for gain in gains.values()],
        )
    ]


@Replication("fig3.11", "Posttraining", 1, FILTER, RATINGS)
def posttraining(bench: Bench, axes: list[Axes]) -> list[Claim]:
    def shift(result: Result) -> Estimate:
        additive = Estimate.of(answers(result, "additive")["X"])
        subadditive = Estimate.of(answers(result, "subadditive")["X"])
        return subadditive - additive

    after = shift(_ratings(bench, "beckers2005-exp4", axes[0]))
    before = shift(bench.run("beckers2005-exp2"))
    return [
        Claim(
            "Posttraining moves X, by averaging (group difference in X)",
            {"posttraining": after},
            [after.above()],
        ),
        Claim(
            "Posttraining acts less than pretraining (group difference in X)",
            {"posttraining": after, "pretraining": before},
            [(before - after).above()],
        ),
    ]
