"""The loops over a trial's ticks, compiled. The equations are those of `TD` and `KalmanTD`."""

from cuelab.learners.jit import inline, kernel
from cuelab.learners.realtime.ticks import Ticks
from cuelab.learners.streams import Array

Three = tuple[Array, Array, Array]
NONE = -1  # in place of the row of the tick before, where there was none


@inline
def _value(ticks: Ticks, row: int, weight: Array) -> float:
    """V = w · f, in the tick with this `row`."""
    total = 0.0
    if row != NONE:
        for entry in range(ticks.start[row], ticks.start[row + 1]):
            total += weight[ticks.feature[entry]] * ticks.level[entry]
    return total


@inline
def _clear(values: Array) -> None:
    for index in range(len(values)):
        values[index] = 0.0


@kernel
def td_trial(
    ticks: Ticks,
    own: Array,
    sizes: Array,
    trial: Three,
    parameters: Three,
    state: Three,
    trace: Array,
) -> float:
    """Take each subject through a trial. Returns the size of the largest error."""
    learns, display, outcome = trial
    alpha, gamma, decay = parameters
    weights, values, errors = state
    largest = 0.0
    for s in range(len(display)):
        if not learns[s]:
            continue
        d = display[s]
        features = own[d, : sizes[d]]
        for o in range(outcome.shape[1]):
            weight = weights[s, o]
            _clear(values[s, o])
            _clear(errors[s, o])
            for i in features:
                trace[i] = 0.0
            before = NONE
            for tick in range(-ticks.wait[d], ticks.last[d] - ticks.first[d] + 1):
                now = ticks.first[d] + max(tick, -1)
                value = _value(ticks, now, weight)
                reward = outcome[s, o] * ticks.share[now, o]
                error = reward + gamma[s] * value - _value(ticks, before, weight)
                for i in features:
                    weight[i] += alpha[s, i] * error * trace[i]
                    trace[i] *= gamma[s] * decay[s]
                for entry in range(ticks.start[now], ticks.start[now + 1]):
                    i = ticks.feature[entry]
                    trace[i] = max(trace[i], ticks.level[entry])

                if tick >= 0:
                    values[s, o, tick] = value
                    errors[s, o, tick] = error
                largest = max(largest, abs(error))
                before = now
    return largest


@inline
def _add_rows(total: Array, ticks: Ticks, row: int, covariance: Array, factor: float) -> None:
    """Add `factor` × C f to `total`, for the features f of the tick with this `row`."""
    for entry in range(ticks.start[row], ticks.start[row + 1]):
        scale = factor * ticks.level[entry]
        column = covariance[ticks.feature[entry]]
        for j in range(len(total)):
            total[j] += scale * column[j]


@kernel
def kalman_td_trial(
    ticks: Ticks,
    joined: bool,
    trial: Three,
    parameters: Three,
    state: Three,
    covariances: Array,
    latest_tick: Array,
    spread: Array,
) -> None:
    """Take each subject through a trial. `spread` is room for C h."""
    learns, display, outcome = trial
    gamma, drift, noise = parameters
    weights, values, errors = state
    size = len(spread)
    for s in range(len(display)):
        if not learns[s]:
            continue
        d = display[s]
        covariance = covariances[s]
        for o in range(outcome.shape[1]):
            _clear(values[s, o])
            _clear(errors[s, o])
        before = latest_tick[s] if joined else NONE
        for tick in range(-ticks.wait[d], ticks.last[d] - ticks.first[d] + 1):
            now = ticks.first[d] + max(tick, -1)
            _clear(spread)
            if before != NONE:
                for i in range(size):
                    covariance[i, i] += drift[s]
                unheralded = ticks.cued[now] and not ticks.cued[before]
                if joined or not unheralded:
                    _add_rows(spread, ticks, before, covariance, 1.0)
                    _add_rows(spread, ticks, now, covariance, -gamma[s])
            variance = _value(ticks, before, spread) - gamma[s] * _value(ticks, now, spread)
            variance += noise[s]

            for o in range(outcome.shape[1]):
                weight = weights[s, o]
                reward = outcome[s, o] * ticks.share[now, o]
                error = reward + gamma[s] * _value(ticks, now, weight)
                error -= _value(ticks, before, weight)
                for i in range(size):
                    weight[i] += spread[i] * (error / variance)
                if tick >= 0:
                    values[s, o, tick] = _value(ticks, now, weight)
                    errors[s, o, tick] = error
            for i in range(size):
                if spread[i] != 0:  # it is 0 for every cue that has never met these
                    gain = spread[i] / variance
                    for j in range(size):
                        covariance[i, j] -= gain * spread[j]
            before = now
        latest_tick[s] = before
