"""EXIT's shift of attention. Its ten small steps would be most of a trial's time in NumPy."""

from cuelab.learners.jit import kernel, stage
from cuelab.learners.streams import Array

SHIFTS = 10


@stage
def _attend(
    gain: Array, attention: Array, prediction: Array, weight: Array, capacity: float
) -> float:
    """Fill in α = g / G and y = Σ w α, and return G."""
    total = 0.0
    for cue in range(len(gain)):
        total += gain[cue] ** capacity if gain[cue] else 0.0
    norm = total ** (1 / capacity) if total > 0 else 1.0
    for outcome in range(len(prediction)):
        prediction[outcome] = 0
    for cue in range(len(gain)):
        attention[cue] = gain[cue] / norm
        for outcome in range(len(prediction)):
            prediction[outcome] += weight[cue, outcome] * attention[cue]
    return norm


@kernel
def shift_attention(
    gain: Array,
    attention: Array,
    prediction: Array,
    weight: Array,
    outcome: Array,
    offered: Array,
    capacity: Array,
    rate: Array,
) -> None:
    """Move each subject's `gain` down the gradient of the squared error.

    Δg = rate Σ (t − y)(w − α^(P − 1) y) / G. The `attention` and `prediction` are filled in.
    """
    for s in range(len(gain)):
        norm = _attend(gain[s], attention[s], prediction[s], weight[s], capacity[s])
        for _ in range(SHIFTS):
            for cue in range(gain.shape[1]):
                share = attention[s, cue] ** (capacity[s] - 1) if gain[s, cue] else 0.0
                descent = 0.0
                for k in range(outcome.shape[1]):
                    error = (outcome[s, k] - prediction[s, k]) * offered[s, k]
                    descent += error * (weight[s, cue, k] - share * prediction[s, k])
                gain[s, cue] = max(gain[s, cue] + rate[s] * descent / norm, 0.0)
            norm = _attend(gain[s], attention[s], prediction[s], weight[s], capacity[s])
