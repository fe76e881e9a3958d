"""Comparing learners on one design, and on the library's phenomena."""

import pandas as pd
import pytest
from rich.console import Console

import cuelab
from cuelab.analysis.plots.links import links_plot
from cuelab.analysis.theories.phenomena import Scoreboard

BLOCKING = "8A+ | 8AX+ / 8KL+ | X? / K? / A?"


def verdicts(study, learners):
    return list(cuelab.compare(study, learners, rng=1).verdicts["verdict"])


@pytest.mark.parametrize(
    ("task", "expected"),
    [("rating", "shown"), ("rate", "shown"), ("choice", "shown"), ("suppression", "reversed")],
)
def test_a_verdict_has_the_sign_of_the_tasks_responses(task, expected):
    study = cuelab.Study(BLOCKING, task=task, contrasts="K - X")
    assert verdicts(study, ["rescorla-wagner", "null"]) == [expected, "absent"]


def test_verdicts_on_training_trials_and_on_a_number():
    contrasts = ["A[phase 3] - A[phase 1]", "A - 50", "X - 50"]
    study = cuelab.Study(BLOCKING, contrasts=contrasts)
    assert verdicts(study, ["rescorla-wagner"]) == ["shown", "shown", "reversed"]


def test_a_learner_that_cannot_take_the_design_does_not_stop_the_rest():
    found = cuelab.compare("4A=-1 | A?", ["heidi", "pearce"], rng=1)
    assert list(found.results) == ["pearce"]
    assert "Left out: heidi" in str(found)
    with pytest.raises(cuelab.InputError, match="no outcomes below 0"):
        cuelab.compare("4A=-1 | A?", ["heidi"])
    with pytest.raises(cuelab.InputError, match="Did you mean 'heidi'"):
        cuelab.compare("4A=-1 | A?", ["hiedi", "pearce"])


def test_learners_keep_their_own_settings():
    def prediction(found, name):
        return found.results[name].responses["prediction"][0]

    study = cuelab.Study("A+ | A?", learner={"kind": "exit", "weight_rate": 0})
    assert prediction(cuelab.compare(study, rng=1), "exit") == 0
    slow, fast = (cuelab.RescorlaWagner(alpha=alpha, beta=1) for alpha in (0.1, 0.9))
    found = cuelab.compare(study, [slow, fast], rng=1)
    assert [prediction(found, name) for name in found.results] == pytest.approx([0.1, 0.9])


def test_the_board_marks_a_design_that_is_refused():
    class Fussy(cuelab.RescorlaWagner):
        def check_design(self, protocols):
            raise cuelab.InputError("it lacks patience.")

    found = cuelab.phenomena(["overshadowing"], [Fussy(), "rescorla-wagner"], rng=1)
    assert list(found.board.iloc[0]) == ["refused", "shown"]
    assert "lacks patience" in str(found)


def test_a_wide_board_fits_a_terminal_with_no_name_broken():
    name = "beckers2005-exp3-backward"
    learners = [f"a-learner-with-a-long-name-{number}" for number in range(22)]
    table = pd.DataFrame({"phenomenon": name, "learner": learners, "verdict": "shown"})
    console = Console(width=80)
    with console.capture() as printed:
        console.print(Scoreboard(table, 1).summary())
    rows = [line for line in printed.get().splitlines() if line.startswith(name)]
    assert sum(row.count("+") for row in rows) == 22


def test_the_plot_of_links_shows_each_phase_and_its_strengths():
    result = cuelab.simulate(cuelab.Study("pair: AB~ | train: C+ | B?", learner="heidi"), rng=1)
    first, second = links_plot(result).axes
    assert first.get_title() == "main, after pair"
    assert (len(first.patches), len(second.patches)) == (2, 4)
    assert [text.get_text() for text in first.texts].count("0.16") == 2  # 0.4 × 0.4, each way
    with pytest.raises(cuelab.InputError, match="Use heidi"):
        links_plot(cuelab.simulate(cuelab.Study("A+", learner="pearce")))


def test_a_comparisons_caption_names_its_error_bars():
    study = cuelab.load("2A+", {"figure.error": "sd"})
    assert "± 1 SD" in cuelab.compare(study, ["null"], rng=1).plot().get_supxlabel()
