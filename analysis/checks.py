"""Contract checks. The tests run them on every built-in part, and you can run them on yours."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import attrs
import numpy as np

from cuelab.analysis.result import simulate
from cuelab.environments.cohort import plan
from cuelab.environments.environment import Environment, TrialRecord
from cuelab.environments.study import Study
from cuelab.environments.tasks import Task
from cuelab.learners.bayesian.learner import Bayesian
from cuelab.learners.bayesian.policies import Evidence, Policy
from cuelab.learners.bayesian.rules import Rule
from cuelab.learners.layout import Layout
from cuelab.learners.learner import Learner
from cuelab.learners.state import Variable
from cuelab.learners.streams import Array, Stream
from cuelab.learners.trials import Presentation
from cuelab.protocols.design import Protocol
from cuelab.protocols.errors import InputError

DESIGN = "pretraining: 3A+ / 3B+ / 3AB+ | 3AX+ / 3CD- | A? / X? / CD?"
RICHER_DESIGN = "2BC>E1 / 2B- / 2BC~ / D>E2 | 2AB>E2 / C>E1 | A? / BC?"
SUBJECTS = 7  # unlike the length of any other axis, so that a mix-up shows
SEED = 1


class ContractError(AssertionError):
    """A part does not do what the rest of cuelab relies on."""


def _require(holds: Any, promise: str) -> None:
    if not np.all(holds):
        raise ContractError(promise)


def _pure(
    function: Callable[[Array], Array], given: Array, shape: tuple[int, ...], name: str
) -> Array:
    """Call `function`, which must give finite numbers, treat subjects apart and change nothing."""
    before = given.copy()
    values = np.asarray(function(given))
    _require(values.shape == shape, f"{name} must return the shape {shape}, not {values.shape}.")
    _require(np.isfinite(values), f"{name} must return finite numbers.")
    _require(given == before, f"{name} must not change its argument.")
    _require(function(given) == values, f"{name} must not draw random numbers of its own.")
    return values


def check_rule(rule: Rule) -> None:
    """Raise a `ContractError` that says what is wrong with a rule, if anything is.

    Parameters
    ----------
    rule : Rule
        The rule to check.
    """
    low, high = rule.support or (-2, 3)
    for cues in (1, 2, 5):
        weights = (
            np.random.default_rng(cues).uniform(low, high, (cues, 3, 2, 16)).astype(np.float32)
        )
        values = _pure(rule.predict, weights, weights.shape[1:], "predict")
        _require(
            np.isclose(rule.predict(weights[::-1]), values, atol=1e-5),
            "predict must not depend on the cues' order.",
        )
        _require(
            np.isclose(rule.predict(weights[:, :1]), values[:1], atol=1e-5),
            "predict must combine along the first axis only.",
        )
        _pure(
            lambda w: rule.log_likelihood(w, 1.0, 0.6, 0.1),
            weights,
            weights.shape[1:],
            "log_likelihood",
        )
        few = weights[:, 0, 0]
        outcomes, step = (
            (np.arange(2.0), 1)
            if rule.binary
            else (values[0, 0].mean() + np.arange(-20, 20, 0.1), 0.1)
        )
        total = step * sum(
            np.exp(rule.log_likelihood(few, outcome, 0.6, 0.3)) for outcome in outcomes
        )
        _require(np.abs(total - 1) < 0.01, "the likelihood must sum to 1 over outcomes.")
        _require(
            not rule.binary or ((values >= 0) & (values <= 1)).all(),
            "a binary rule must predict from 0 to 1.",
        )
    check_learner(Bayesian(rules=[rule]))


def check_policy(policy: Policy) -> None:
    """Raise a `ContractError` that says what is wrong with a policy, if anything is.

    Parameters
    ----------
    policy : Policy
        The policy to check.
    """
    scores = np.random.default_rng(0).normal(0, 5, (4, 2, 3))
    prior = np.array([0.2, 0.5, 0.3])

    def weigh(log_evidence: Array) -> Array:
        return policy.weigh(Evidence(log_evidence, prior, np.array([False, True])))

    shares = _pure(weigh, scores, scores.shape, "weigh")
    _require(
        (shares >= 0) & np.isclose(shares.sum(axis=-1, keepdims=True), 1),
        "shares must be 0 or more, and sum to 1.",
    )
    _require(
        np.isclose(weigh(scores - 1000), shares),
        "weigh must depend only on differences in log evidence.",
    )
    _require(np.isclose(weigh(scores[:1]), shares[:1]), "weigh must treat each subject alone.")
    check_learner(Bayesian(policy=policy))


def check_task(task: Task) -> None:
    """Raise a `ContractError` that says what is wrong with a task, if anything is.

    Parameters
    ----------
    task : Task
        The task to check.
    """
    for outcomes in (1, 3):
        prediction = np.random.default_rng(outcomes).uniform(-2, 3, (5, 8, outcomes))
        keys = Stream.of_subjects(0, "check", np.arange(prediction.size)).keys.reshape(
            prediction.shape
        )

        def respond(given: Array, keys: Array = keys) -> Array:
            return task.respond(given, Stream(keys[: len(given)]))

        _pure(task.expect, prediction, prediction.shape, "expect")
        responses = _pure(respond, prediction, prediction.shape, "respond")
        _require(
            (task.limits[0] <= responses) & (responses <= task.limits[1]),
            "responses must lie within the limits.",
        )
        _require(
            np.isclose(respond(prediction[:1]), responses[:1]),
            "respond must treat each subject alone.",
        )


def check_learner(learner: Learner) -> None:
    """Raise a `ContractError` that says what is wrong with a learner, if anything is.

    A subject's numbers must not depend on the other subjects, on probes, or on whether it is run
    in a cohort, phase by phase or trial by trial. Its variables must fit their axes, and its
    parameters must be able to differ between subjects. A learner that says that it `needs_design`
    may be moved by a new cue in a probe.

    Parameters
    ----------
    learner : Learner
        The learner to check.
    """
    studies = [Study(DESIGN, subjects=SUBJECTS, learner=learner)]
    with suppress(InputError):  # a learner is free to refuse what it cannot take
        studies.append(Study(RICHER_DESIGN, subjects=SUBJECTS, learner=learner))
    for study in studies:
        _check_belief(study)
        _check_cohort(study)
        _check_stepping(study)
    _check_probes(studies[0])
    _check_differences(studies[0])


@contextmanager
def _keeping(promise: str) -> Iterator[None]:
    """NumPy's complaints about shapes say little alone, so name the `promise` that is at stake."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, IndexError, TypeError) as error:
        raise ContractError(f"{promise} It failed with: {error}") from error


def _require_same(first: Array, second: Array, promise: str) -> None:
    _require(np.isclose(first, second, atol=1e-6), promise)


def _check_belief(study: Study) -> None:
    batch = plan(study, SEED)[0]
    belief = batch.new_belief()
    shape = (SUBJECTS, len(study.outcomes))
    first = np.zeros(SUBJECTS, int)
    everyone = np.ones(SUBJECTS, bool)
    trial = Presentation(batch.layout, first, np.zeros(shape), np.ones(shape, bool), everyone)
    with _keeping("predict takes trial.cues as [subject, cue], and returns [subject, outcome]."):
        returned = np.shape(belief.predict(trial))
    _require(
        returned == shape, f"predict must return [subject, outcome], here {shape}, not {returned}."
    )
    for name, variable in belief.state().items():
        _require(isinstance(variable, Variable), f"'{name}' in state() must be a cuelab.Variable.")
        _check_axes(name, variable, batch.layout)


def _check_axes(name: str, variable: Variable, layout: Layout) -> None:
    shape = np.shape(variable.values)
    axes = ", ".join(["subject", *variable.axes])
    problem = f"the variable '{name}' has the axes [{axes}], and values of shape {shape}"
    _require(len(shape) == 1 + len(variable.axes), f"{problem}. Name each axis but the first.")
    _require(shape[0] == SUBJECTS, f"{problem}. The first must be the {SUBJECTS} subjects.")
    for index, axis in enumerate(variable.axes):
        labels = len(variable.labels_of(index, layout))
        _require(shape[1 + index] == labels, f"{problem}, but '{axis}' has {labels} labels.")


def _predictions(study: Study, subject: int | None = None) -> Array:
    """The predictions in the last phase, of all subjects or of one."""
    table = simulate(study, rng=SEED).responses
    table = table[table["phase"] == study.phases[-1]]
    if subject is not None:
        table = table[table["subject"] == subject]
    return table["prediction"].to_numpy()


def _check_cohort(study: Study) -> None:
    with _keeping("learn takes trial.cues as [subject, cue], and trial.outcome by outcome."):
        whole = simulate(study, rng=SEED)
    _require(np.isfinite(whole.responses["prediction"]), "predictions must be finite.")
    with _keeping("a variable must keep one shape on every trial."):
        _require(np.isfinite(whole.weights[["mean", "sd"]]), "weights must be finite.")
        for name in whole.variables:
            whole.watched(name)
    _require_same(
        _predictions(attrs.evolve(study, subjects=1)),
        _predictions(study, 1),
        "a subject must not depend on the others. Keep the subject as the first axis of every "
        "array, never sum over it, and take random numbers from the belief's noise().",
    )


def _on_probes(steps: Iterable[TrialRecord]) -> Array:
    predictions: list[float] = []
    for step in steps:
        if step.is_probe:
            value = step.prediction
            predictions += value.values() if isinstance(value, dict) else [value]
    return np.array(predictions)


def _stepped(study: Study) -> Array:
    """The predictions of the last subject, who is run alone and trial by trial."""
    return _on_probes(study.environment().run(study.subject(number=SUBJECTS, rng=SEED)))


def _check_stepping(study: Study) -> None:
    in_cohort = _predictions(study, SUBJECTS)
    _require_same(
        _stepped(study),
        in_cohort,
        "a subject that is run trial by trial must give its numbers in a cohort. Keep all that is "
        "learned in the belief's arrays, and let predict change nothing, as on a probe.",
    )
    subject = study.subject(number=SUBJECTS, rng=SEED)
    *training, test = study.protocols[study.group_named(None)].phases
    for phase in training:
        subject.learn(Protocol([phase]))
    _require_same(
        _on_probes(Environment(Protocol([test]), outcomes=study.outcomes).run(subject)),
        in_cohort,
        "a subject that is taught phase by phase, and meets new cues on the way, must give its "
        "numbers in a cohort. If the learner `grows`, see that its belief's admit is right.",
    )


def _check_probes(study: Study) -> None:
    def with_probe(probe: str) -> Array:
        return _predictions(attrs.evolve(study, groups=DESIGN.replace("3AX+", f"3AX+ / {probe}")))

    without = _predictions(study)
    _require_same(
        with_probe("2AB?"),
        without,
        "a probe must change nothing. Let predict change no array, and keep all that is learned "
        "in arrays whose first axis is the subject. With minds_learns, heed trial.learns.",
    )
    if not study.learner.needs_design:
        _require_same(
            with_probe("2E?"),
            without,
            "a cue that is only probed must change nothing. If the theory makes use of cues "
            "before they are shown, say so with needs_design = True.",
        )


def _check_differences(study: Study) -> None:
    """Fits and spreads give a parameter as an array, with a value for each subject."""
    spread = {}
    for parameter, _ in study.learner.parameters():
        if parameter.value and not (parameter.shared or parameter.limits.whole):
            spread[f"learner.{parameter.path}"] = abs(parameter.value) / 20
    varied = attrs.evolve(study, spread=spread)
    promise = (
        "a parameter may be an array, with a value for each subject. Pass it through "
        "cuelab.shaped before it meets another array, or declare it with shared=True."
    )
    with _keeping(promise):
        _require_same(_stepped(varied), _predictions(varied, SUBJECTS), promise)
