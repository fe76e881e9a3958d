import pytest

from cuelab import InputError, Study, simulate
from cuelab.analysis.plots.causes import cause_plot
from cuelab.analysis.plots.style import render
from cuelab.analysis.plots.within_trial import within_trial_plot


def run(design, learner):
    return simulate(Study(design, subjects=3, learner=learner), rng=1)


def test_the_within_trial_plot_draws_each_type_from_its_own_trials():
    result = run("8A+ / 8C+@50% | 3B>A- | A?", "td")
    figure = within_trial_plot(result)
    titles = [ax.get_title().split("\n")[1] for ax in figure.axes if ax.get_title()]
    assert titles == ["A+", "C+@50%, came", "C+@50%, omitted", "B>A-"]
    errors = [ax.lines[0].get_ydata() for ax in figure.axes if ax.get_xlabel() == "seconds"]
    assert errors[0].tolist() == [0] * 10 + [1]
    assert errors[1][-1] > 0 >= errors[2][-1]
    assert len(errors[3]) == 21
    assert render(figure, "svg")


def test_the_cause_plot_draws_the_chosen_subject():
    result = run("6A+ / 6B- [in context K] | 6A- [in context L]", "latent-cause")
    figure = cause_plot(result, subject=2)
    table = result.state("posterior").query("subject == 2")
    expected = table.pivot(index="cause", columns="trial", values="posterior").to_numpy()
    drawn = figure.axes[1].images[0].get_array().data
    assert drawn == pytest.approx(expected[: len(drawn)])
    names = {label.get_text() for label in figure.axes[0].get_yticklabels()}
    assert names == {"A+ in K", "B- in K", "A- in L"}


@pytest.mark.parametrize(
    ("plot", "kind"), [(within_trial_plot, "td"), (cause_plot, "latent-cause")]
)
def test_another_learner_is_told_which_to_try(plot, kind):
    with pytest.raises(InputError, match=f"Try {kind}"):
        plot(run("4A+", "rescorla-wagner"))
