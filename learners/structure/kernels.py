"""The structure learner's equations, for one subject and one trial at a time.

`learner.py` states the model. `p` is one subject's parameters, by their names there.
"""

import math
from typing import Any, NamedTuple

from cuelab.learners.jit import inline, kernel, stage
from cuelab.learners.streams import Array
from cuelab.learners.structure.memory import CONFIGURAL, RULES, SITUATIONS, Design, Memory

HOUR = 3600.0  # seconds. The situation has one chance to change in each, as it has on a trial
MOST_SURPRISE = 40.0  # keeps a likelihood above 0


class Work(NamedTuple):
    """Room for the steps of one trial."""

    cues: Array  # [cue]: how strongly each is in mind, without the context
    recalled: Array  # [cue]: the same, with the absent cues that these bring to mind
    nothing: Array  # [cue or outcome]: zeros
    outcome: Array  # [outcome]
    error: Array  # [outcome]
    features: Array  # [feature]: x
    spread: Array  # [feature]: S x
    prior: Array  # [rule, situation]: the belief in each, before the outcome


@inline
def perceive(design: Design, display: int, p: Any, cues: Array) -> None:
    """Each cue's intensity, faded by the time from its own end to the last cue's."""
    cues[:] = 0
    for slot in range(design.members.shape[1]):
        cue = design.members[display, slot]
        if cue < len(cues) and cue != design.context[display]:
            fading = math.exp(-design.age[display, slot] / p.memory)
            cues[cue] = design.intensity[display, slot] * fading


@inline
def represent(design: Design, rule: int, cues: Array, context: int, x: Array) -> None:
    """Features `x`, such that x·x' is the rule's similarity between two patterns."""
    x[:] = 0
    if rule == CONFIGURAL:
        size = 0.0
        for cue in range(len(cues)):
            size += cues[cue] ** 2
        size = max(size, 1.0)
        for cue in range(len(cues)):
            x[cue] = cues[cue] / size
        for pair in range(len(design.pairs)):
            both = cues[design.pairs[pair, 0]] * cues[design.pairs[pair, 1]]
            x[len(cues) + pair] = math.sqrt(2) * both / size
    else:
        for cue in range(len(cues)):
            x[cue] = cues[cue]
    if context >= 0:
        x[context] = 1


@inline
def dot(first: Array, second: Array) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inline
def normalise(values: Array) -> float:
    """Scale `values` to sum to 1. Returns what they summed to."""
    total = 0.0
    for value in values:
        total += value
    for index in range(len(values)):
        values[index] /= total
    return total


@inline
def change(belief: Array, visits: Array, chance: float, p: Any, changed: Array) -> None:
    """With some `chance` the situation changes: to a familiar one, or to the next new one."""
    turn = 1.0  # how far it is this situation's turn to be the new one
    for k in range(SITUATIONS):
        used = min(visits[k], 1.0)
        changed[k] = math.sqrt(visits[k]) + p.novelty * turn * (1 - used)
        turn *= used
    normalise(changed)
    for k in range(SITUATIONS):
        changed[k] = (1 - chance) * belief[k] + chance * changed[k]


@inline
def recognise(memory: Memory, context: int, p: Any, prior: Array) -> None:
    """The belief in each situation, given the trials so far and the present context."""
    for rule in range(RULES):
        visits = memory.visits[rule]
        change(memory.situation[rule], visits, p.hazard, p, prior[rule])
        for k in range(SITUATIONS):
            here = memory.visits_in[rule, k, context]
            prior[rule, k] *= (here + p.transfer) / (visits[k] + p.transfer)
        normalise(prior[rule])


@stage
def recall(together: Array, cues: Array, recalled: Array) -> None:
    """An absent cue comes to mind as far as it has gone with every cue that is present."""
    recalled[:] = 0
    is_first = True
    for present in range(len(cues)):
        if cues[present] > 0:
            times = max(together[present, present], 1.0)
            for cue in range(len(cues)):
                so_far = 1.0 if is_first else recalled[cue]
                recalled[cue] = so_far * together[present, cue] / times
            is_first = False
    for cue in range(len(cues)):
        if cues[cue] > 0:
            recalled[cue] = cues[cue]


@inline
def expect(
    design: Design,
    memory: Memory,
    cues: Array,
    context: int,
    share: float,
    p: Any,
    work: Work,
    prediction: Array,
) -> None:
    """Add to `prediction` a `share` of max(w·x, 0), averaged over rules and situations."""
    configural = (1 + math.tanh(memory.log_odds[0] / 2)) / 2
    for rule in range(RULES):
        represent(design, rule, cues, context, work.features)
        belief = configural if rule == CONFIGURAL else 1 - configural
        for k in range(SITUATIONS):
            for outcome in range(len(prediction)):
                amount = max(dot(memory.weight[rule, k, outcome], work.features), 0.0)
                prediction[outcome] += share * belief * work.prior[rule, k] * amount


@stage
def predict(
    design: Design, memory: Memory, display: int, p: Any, work: Work, prediction: Array
) -> None:
    """Mix what the cues predict with what they and the cues that they recall predict."""
    context = design.context[display]
    perceive(design, display, p, work.cues)
    recall(memory.together, work.cues, work.recalled)
    recognise(memory, context, p, work.prior)
    expect(design, memory, work.cues, context, 1 - p.completion, p, work, prediction)
    expect(design, memory, work.recalled, context, p.completion, p, work, prediction)


@inline
def compare(weight: Array, covariance: Array, outcomes: Array, offered: Array, work: Work) -> float:
    """Find the error e and S x for the present features. Returns the uncertainty x'S x."""
    x = work.features
    work.spread[:] = 0
    for row in range(len(x)):
        if x[row] != 0:
            for column in range(len(x)):
                work.spread[column] += x[row] * covariance[row, column]
    for outcome in range(len(weight)):
        expected = dot(weight[outcome], x)
        if outcomes[outcome] == 0:  # less than nothing cannot come, so an inhibitor was right
            expected = max(expected, 0.0)
        work.error[outcome] = (outcomes[outcome] - expected) * offered[outcome]
    return dot(work.spread, x)


@inline
def revise(weight: Array, covariance: Array, gain: float, work: Work) -> None:
    """The Kalman update after `compare`: w += gain e S x, and S -= gain S x x'S."""
    spread = work.spread
    for row in range(len(spread)):
        if spread[row] != 0:
            step = gain * spread[row]
            for outcome in range(len(weight)):
                weight[outcome, row] += step * work.error[outcome]
            for column in range(len(spread)):
                covariance[row, column] -= step * spread[column]


@inline
def wait(design: Design, memory: Memory, context: int, offered: Array, p: Any, work: Work) -> None:
    """Before a trial, the subject has sat in the context and nothing has come."""
    for rule in range(RULES):
        represent(design, rule, work.nothing[: len(work.cues)], context, work.features)
        for k in range(SITUATIONS):
            weight, covariance = memory.weight[rule, k], memory.covariance[rule, k]
            uncertainty = compare(weight, covariance, work.nothing, offered, work)
            variance = uncertainty + p.outcome_sd**2 / p.waiting
            revise(weight, covariance, work.prior[rule, k] / variance, work)


@inline
def infer(memory: Memory, rule: int, came: bool, offered: Array, p: Any, work: Work) -> float:
    """Weigh the situations by how well each foresaw the trial. Returns the rule's likelihood."""
    for k in range(SITUATIONS):
        weight, covariance = memory.weight[rule, k], memory.covariance[rule, k]
        variance = compare(weight, covariance, work.outcome, offered, work) + p.outcome_sd**2
        surprise = min(dot(work.error, work.error) / (2 * variance), MOST_SURPRISE)
        fit = math.exp(-surprise) / math.sqrt(variance)
        rate = (memory.reinforced[rule, k] + 1) / (memory.visits[rule, k] + 2)
        memory.situation[rule, k] = work.prior[rule, k] * fit * (rate if came else 1 - rate)
    return normalise(memory.situation[rule])


@inline
def update(memory: Memory, rule: int, offered: Array, p: Any, work: Work) -> None:
    """A situation learns as far as it is believed, and a little besides. Large weights drift."""
    for k in range(SITUATIONS):
        belief = memory.situation[rule, k]
        weight, covariance = memory.weight[rule, k], memory.covariance[rule, k]
        variance = compare(weight, covariance, work.outcome, offered, work) + p.outcome_sd**2
        share = belief + p.spillover * (1 - belief) * min(memory.visits[rule, k] + belief, 1.0)
        revise(weight, covariance, share / variance, work)
        for outcome in range(len(weight)):
            for feature in range(len(covariance)):
                covariance[feature, feature] += belief * (p.drift * weight[outcome, feature]) ** 2


@inline
def inherit(weight: Array, belief: Array, visits: Array) -> None:
    """A situation that is still new takes its weights from those that are believed now."""
    for outcome in range(weight.shape[1]):
        for feature in range(weight.shape[2]):
            believed = dot(belief, weight[:, outcome, feature])
            for k in range(1, SITUATIONS):
                newness = max(1 - visits[k], 0.0)
                weight[k, outcome, feature] += newness * (believed - weight[k, outcome, feature])


@inline
def associate(together: Array, cues: Array) -> None:
    """Count the trials on which each two cues have come together."""
    for first in range(len(cues)):
        if cues[first] > 0:
            for second in range(len(cues)):
                together[first, second] += cues[second] > 0


@stage
def learn(
    design: Design, memory: Memory, display: int, value: Array, offered: Array, p: Any, work: Work
) -> None:
    """Learn from one trial, on which `value[outcome]` came."""
    context = design.context[display]
    perceive(design, display, p, work.cues)
    associate(memory.together, work.cues)
    recognise(memory, context, p, work.prior)
    if context >= 0 and p.waiting > 0:
        wait(design, memory, context, offered, p, work)

    came = False
    for outcome in range(len(value)):
        came = came or value[outcome] > 0
        fading = math.exp(-design.trace[display, outcome] / p.memory)
        work.outcome[outcome] = value[outcome] * fading

    for rule in range(RULES):
        represent(design, rule, work.cues, context, work.features)
        evidence = math.log(infer(memory, rule, came, offered, p, work))
        memory.log_odds[0] += evidence if rule == CONFIGURAL else -evidence
        update(memory, rule, offered, p, work)
        for k in range(SITUATIONS):
            belief = memory.situation[rule, k]
            memory.visits[rule, k] += belief
            memory.visits_in[rule, k, context] += belief
            memory.reinforced[rule, k] += belief * came
        inherit(memory.weight[rule], memory.situation[rule], memory.visits[rule])


@stage
def elapse(memory: Memory, seconds: float, p: Any, work: Work) -> None:
    """The longer the pause, the less the last trials say about the situation."""
    chance = 1 - (1 - p.hazard) ** (seconds / HOUR)
    for rule in range(RULES):
        change(memory.situation[rule], memory.visits[rule], chance, p, work.prior[rule])
        for k in range(SITUATIONS):
            memory.situation[rule, k] = work.prior[rule, k]


class Run(NamedTuple):
    """The arrays of `Trials` and of their `Trace`, which start `[subject, trial]`."""

    display: Array
    value: Array
    teaches: Array
    observes: Array
    measured: Array
    baseline: Array
    offered: Array
    pause: Array
    prediction: Array
    before: Array


@kernel
def follow(
    design: Design, memories: Memory, parameters: Array, run: Run, start: int, stop: int, work: Work
) -> None:
    """Take every subject through the trials from `start` to `stop`."""
    for s in range(len(parameters)):
        p = parameters[s]
        memory = Memory(
            memories.weight[s],
            memories.covariance[s],
            memories.log_odds[s],
            memories.situation[s],
            memories.visits[s],
            memories.visits_in[s],
            memories.reinforced[s],
            memories.together[s],
        )
        for t in range(start, stop):
            display = run.display[s, t]
            if run.pause[s, t] > 0:
                elapse(memory, run.pause[s, t], p, work)
            if run.measured[s, t]:
                predict(design, memory, display, p, work, run.prediction[s, t])
                if run.baseline[s, t] >= 0:
                    predict(design, memory, run.baseline[s, t], p, work, run.before[s, t])
            if run.teaches[s, t]:
                learn(design, memory, display, run.value[s, t], run.offered[s, t], p, work)
            if run.observes[s, t]:
                perceive(design, display, p, work.cues)
                associate(memory.together, work.cues)
