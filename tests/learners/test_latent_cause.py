import numpy as np
import pandas as pd
import pytest
from helpers import ROOT, assert_mean

import cuelab
from cuelab import InputError, Study, Subject, simulate
from cuelab.learners.latent.latent_cause import LatentCause


def reference(name):
    folder = ROOT / "tests" / "reference" / "realtime"
    return pd.read_csv(folder / f"gershman_latent_cause_{name}.csv")


def run(design, subjects=1, **learner):
    study = Study(design, subjects=subjects, order="listed", learner=LatentCause(**learner))
    return simulate(study, rng=1)


def by_trial(result):
    return result.trials.pivot(index="subject", columns="trial", values="prediction").to_numpy()


def test_one_particle_matches_gershman():
    expected = reference("map").query("setting == 'default'")
    result = run("8AK+ | 8AL- | 1AK-", particles=1)
    assert by_trial(result)[0] == pytest.approx(expected["V"], abs=1e-9)
    posterior = result.state("posterior").pivot(index="trial", columns="cause", values="posterior")
    assert posterior.to_numpy()[:, :5] == pytest.approx(expected.filter(like="post_"), abs=1e-9)


def test_many_particles_match_gershman():
    ours = by_trial(run("4AK+ | 4AL- | 1AK-", 40, particles=1000))
    for sample, row in zip(ours.T, reference("particles").itertuples(), strict=True):
        assert_mean(sample, row.V_mean, slack=3 * row.V_se + 1e-6)


def exact(trials, concentration, stickiness, a, b):
    """V on each trial, from every way to sort the trials before it. An outcome may be None."""
    sortings = {(): 1.0}
    predictions = []
    for t, trial in enumerate(trials):
        longer, prediction = {}, 0.0
        for sorting, weight in sortings.items():
            causes = range(len(set(sorting)) + 1)
            prior = np.array([sorting.count(k) or concentration for k in causes], float)
            prior[list(sorting[-1:])] += stickiness
            on = np.empty((len(prior), len(trial)))
            for k, d in np.ndindex(on.shape):
                seen = [trials[i][d] for i in range(t) if sorting[i] == k]
                seen = [each for each in seen if each is not None]
                on[k, d] = (sum(seen) + a) / (len(seen) + a + b)
            chance = np.where(np.array(trial, bool), on, 1 - on)
            joint = prior / prior.sum() * chance[:, :-1].prod(axis=1)
            prediction += weight * joint @ on[:, -1] / joint.sum()
            if trial[-1] is not None:
                joint *= chance[:, -1]
            longer |= {(*sorting, k): weight * joint[k] for k in causes}
        predictions.append(prediction / sum(sortings.values()))
        sortings = longer
    return predictions


def test_stickiness_uneven_priors_and_exposure_match_an_exact_sum():
    trials = [(1, 0, 1)] * 2 + [(0, 1, None)] + [(0, 1, 0)] * 2 + [(1, 1, 1), (1, 0, 0)]
    settings = {"concentration": 2, "stickiness": 1.5, "prior_on": 0.5, "prior_off": 0.8}
    ours = by_trial(run("2A+ | 1B~ | 2B- | 1AB+ | 1A-", 40, particles=2000, **settings))
    for sample, expected in zip(ours.T, exact(trials, *settings.values()), strict=True):
        assert_mean(sample, expected, slack=1e-9)


def test_renewal():
    def test_in(context):
        design = f"12A+ [in context K] | 12A- [in context L] | A? [in context {context}]"
        return run(design, 8).means["prediction"].item()

    assert test_in("K") > test_in("M") > test_in("L") + 0.1
    assert test_in("K") > test_in("L") + 0.5


def test_the_default_is_the_theory_and_a_count_is_a_hypothesis():
    design = "10A+ / 10B- | 10AX+ / 10BY+ | 5A- | A? / X? / Y?"
    usual, far_more = run(design, 12), run(design, 4, particles=10_000)
    assert usual.means["prediction"].tolist() == pytest.approx(
        far_more.means["prediction"].tolist(), abs=0.02
    )
    assert not usual.monte_carlo.failed
    claims = [
        (each.sampled, each.stochastic)
        for each in (LatentCause(), LatentCause(particles=5), LatentCause(particles=1))
    ]
    assert claims == [(True, False), (True, True), (False, False)]
    assert (usual.subjects["least_ess"].between(1, 1000)).all()


def test_no_concentration_or_no_room_means_one_cause():
    for learner in (LatentCause(concentration=0), LatentCause(most_causes=1)):
        subject = Subject(learner, rng=1).learn("6A+ / 2B-")
        assert subject.probe("A") == pytest.approx(7 / 10)
        assert subject.state()["causes"].item() == 1


def test_a_thousand_cues_do_not_underflow():
    probes = " / ".join(f"A{number}?" for number in range(1, 1201))
    result = run(f"3A1+ | {probes}", particles=2)
    assert result.responses["prediction"].between(0.5, 0.8 + 1e-9).all()


def test_subjects_may_differ_in_their_particles():
    study = Study(
        "6A+ / 6B- | 4A- | A?",
        subjects=6,
        learner=LatentCause(),
        spread={"learner.particles": 5, "learner.concentration": 0.3},
    )
    result = simulate(study, rng=1)
    for number, expected in enumerate(result.responses["prediction"], 1):
        assert result.subject(number=number).probe("A") == pytest.approx(expected)


def test_contract():
    cuelab.check_learner(LatentCause())


def test_sizes_of_outcome_are_refused():
    with pytest.raises(InputError, match=r"size 2.*rescorla-wagner"):
        run("4A+ / 4B++")
