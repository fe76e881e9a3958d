"""The particle filter of `LatentCause`, compiled. `s` is a subject, `p` a particle, `k` a cause."""

import math

from cuelab.learners.jit import inline, kernel, stage
from cuelab.learners.latent.tallies import Assumptions, Tallies
from cuelab.learners.streams import Array

TINY = 1e-150  # a product over hundreds of cues moves into its logarithm here, before it underflows
IMPOSSIBLE = -1e30  # the logarithm of 0, for compiled code that assumes finite numbers


@inline
def _outcome_chance(tallies: Tallies, given: Assumptions, s: int, p: int, k: int, o: int) -> float:
    """P(outcome `o` | cause `k`)."""
    a, b = given.prior_on[s], given.prior_off[s]
    return float((tallies.came[s, p, k, o] + a) / (tallies.told[s, p, k, o] + a + b))


@inline
def _open_causes(tallies: Tallies, s: int, p: int) -> int:
    """How many causes a trial could have: those in use, and a new one if there is room."""
    return int(min(tallies.causes[s, p] + 1, tallies.trials.shape[2]))


@stage
def _weigh_causes(
    tallies: Tallies, given: Assumptions, s: int, p: int, cues: Array, chances: Array
) -> float:
    """Fill `chances[k]` with P(k | cues) for one particle. Returns log P(cues)."""
    a, b = given.prior_on[s], given.prior_off[s]
    used = tallies.causes[s, p]
    count = _open_causes(tallies, s, p)
    all_priors = 0.0
    largest = IMPOSSIBLE
    for k in range(count):
        n = tallies.trials[s, p, k]
        if k < used:
            prior = n + given.stickiness[s] * (k == tallies.latest[s, p])
        else:
            prior = given.concentration[s] if used else 1.0
        all_priors += prior

        chance, log_chance = prior, 0.0
        for cue in range(len(cues)):
            on = tallies.cue[s, p, k, cue]
            chance *= (on + a if cues[cue] else n - on + b) / (n + a + b)
            if 0 < chance < TINY:
                chance, log_chance = 1.0, log_chance + math.log(chance)
        chances[k] = log_chance + math.log(chance) if prior else IMPOSSIBLE
        largest = max(largest, chances[k])

    total = 0.0
    for k in range(count):
        chances[k] = math.exp(chances[k] - largest)
        total += chances[k]
    for k in range(len(chances)):
        chances[k] = chances[k] / total if k < count else 0.0
    return largest + math.log(total / all_priors)


@kernel
def expect(
    tallies: Tallies, given: Assumptions, cues: Array, chances: Array, prediction: Array
) -> None:
    """Add to `prediction` the mean, over particles, of Σ P(k | cues) P(outcome | k)."""
    for s in range(len(cues)):
        for p in range(given.particles[s]):
            _weigh_causes(tallies, given, s, p, cues[s], chances[p])
            for k in range(_open_causes(tallies, s, p)):
                for o in range(prediction.shape[1]):
                    chance = chances[p, k] * _outcome_chance(tallies, given, s, p, k, o)
                    prediction[s, o] += chance / given.particles[s]


@stage
def _draw(chances: Array, uniform: float, parent: Array, cause: Array) -> None:
    """Choose a parent and a cause for each new particle, at even steps through `chances`.

    The steps go cause by cause. Particle by particle, identical particles would all choose alike.
    """
    particles, causes = chances.shape
    if particles == 1:
        parent[0] = cause[0] = 0
        for k in range(causes):
            if chances[0, k] > chances[0, cause[0]] * (1 + 1e-12):
                cause[0] = k
        return
    drawn = 0
    passed = 0.0
    for k in range(causes):
        for p in range(particles):
            passed += chances[p, k] * particles * (1 + 1e-12)  # rounding must not lose the last
            while drawn < particles and drawn + uniform < passed:
                parent[drawn], cause[drawn] = p, k
                drawn += 1


@stage
def _place(tallies: Tallies, s: int, parent: Array, heirs: Array, place: Array) -> None:
    """A particle's first child takes its place, and others are copied over the childless."""
    for p in range(len(parent)):
        heirs[p] = -1
    for child in range(len(parent)):
        if heirs[parent[child]] < 0:
            heirs[parent[child]] = child
    free = 0
    for child in range(len(parent)):
        p = place[child] = parent[child]
        if heirs[p] == child:
            continue
        while heirs[free] >= 0:
            free += 1
        heirs[free] = child
        place[child] = free
        for k in range(max(tallies.causes[s, p], tallies.causes[s, free])):
            tallies.trials[s, free, k] = tallies.trials[s, p, k]
            for cue in range(tallies.cue.shape[3]):
                tallies.cue[s, free, k, cue] = tallies.cue[s, p, k, cue]
            for o in range(tallies.told.shape[3]):
                tallies.told[s, free, k, o] = tallies.told[s, p, k, o]
                tallies.came[s, free, k, o] = tallies.came[s, p, k, o]
        tallies.causes[s, free] = tallies.causes[s, p]


@kernel
def assign(
    tallies: Tallies,
    given: Assumptions,
    trial: tuple[Array, Array, Array, Array],
    uniform: Array,
    room: tuple[Array, Array, Array],
    results: tuple[Array, Array, Array],
) -> None:
    """Weigh every pair of particle and cause by the whole trial, draw new particles, and tally."""
    learns, cues, told, came = trial
    posterior, log_evidence, least_sample = results
    for s in range(len(cues)):
        if not learns[s]:
            continue
        particles = given.particles[s]
        chances, log_cues = room[0][:particles], room[1][:particles]
        parent, cause = room[2][0, :particles], room[2][1, :particles]
        heirs, place = room[2][2, :particles], room[2][3, :particles]

        largest = IMPOSSIBLE
        for p in range(particles):
            log_cues[p] = _weigh_causes(tallies, given, s, p, cues[s], chances[p])
            largest = max(largest, log_cues[p])
        of_cues = total = squares = 0.0
        for p in range(particles):
            weight = math.exp(log_cues[p] - largest)
            of_trial = 0.0
            for k in range(_open_causes(tallies, s, p)):
                chances[p, k] *= weight
                for o in range(told.shape[1]):
                    if told[s, o]:
                        chance = _outcome_chance(tallies, given, s, p, k, o)
                        chances[p, k] *= chance if came[s, o] else 1 - chance
                of_trial += chances[p, k]
            of_cues += weight
            total += of_trial
            squares += of_trial**2

        log_evidence[s] = math.log(total / of_cues)
        if particles > 1:
            least_sample[s] = min(least_sample[s], total**2 / squares)
        for k in range(chances.shape[1]):
            posterior[s, k] = 0.0
            for p in range(particles):
                chances[p, k] /= total
                posterior[s, k] += chances[p, k]

        _draw(chances, uniform[s], parent, cause)
        _place(tallies, s, parent, heirs, place)
        for child in range(particles):
            p, k = place[child], cause[child]
            tallies.causes[s, p] = max(tallies.causes[s, p], k + 1)
            tallies.latest[s, p] = k
            tallies.trials[s, p, k] += 1
            for cue in range(cues.shape[1]):
                tallies.cue[s, p, k, cue] += cues[s, cue]
            for o in range(told.shape[1]):
                tallies.told[s, p, k, o] += told[s, o]
                tallies.came[s, p, k, o] += told[s, o] and came[s, o]
