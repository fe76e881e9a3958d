"""Named sets of parameters. Tables and sections are those of Rojas (2010)."""

from typing import Any


def _set(hidden: float, drift: float, outcome: float, temperature: float) -> dict[str, Any]:
    sds = {"hidden_sd": hidden, "drift_sd": drift, "outcome_sd": outcome, "prior_sd": 0.05}
    return sds | {"temperature": temperature}


PARAMETER_SETS: dict[str, dict[str, Any]] = {
    "human": _set(0.6, 0.3, 0.01, 0.4),  # Table 3.7
    "rat": _set(0.6, 0.6, 0.01, 0.3),  # Table 3.7
    "supplement": _set(0.05, 0.4, 0.05, 0.6),
    "highlighting": _set(0.1, 0.1, 0.1, 0.4) | {"bounds": [-1, 1], "drift": "all"},  # Table 4.2
    "noisy-or": _set(0.6, 0.1, 0.01, 0.1) | {"bounds": [0, 1]},  # Table 3.1
    "wide-prior": {"prior_sd": 1.0},
}


def species_set(species: str) -> dict[str, Any]:
    """A species' parameters."""
    # §3.4.3 says only that rats lean to linear-sum. 3.2 is where "substantial" starts in Table 2.1.
    lean = {"rule_prior": {"linear-sum": 3.2}} if species == "rat" else {}
    return PARAMETER_SETS[species] | lean
