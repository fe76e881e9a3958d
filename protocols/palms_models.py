"""The `@key=value` settings of a PALMS file, as the parameters of one of our learners."""

import math
import re
from collections.abc import Iterable, Mapping

import attrs

from cuelab.protocols.errors import InputError, unknown

CUE = re.compile(r"([A-ZÑ])('*)(?:\^([0-9]+))?")
OTHERWISE = "To run its design with a learner of ours, add --set learner.kind=rescorla-wagner."

Compound = tuple[str, ...]  # a cue, or the cues of a configural cue, in alphabetical order


@attrs.frozen
class Model:
    """One of PALMS's models.

    Parameters
    ----------
    kind
        Our learner.
    size
        The lambda of a file that gives none.
    parameters
        For each of PALMS's keys, our parameter and the value that PALMS's window starts with.
    """

    kind: str
    size: float
    parameters: Mapping[str, tuple[str, float]]


_ERROR_DRIVEN = {"alpha": ("alpha", 0.2), "beta": ("beta", 0.5), "betan": ("beta_off", 0.4)}
_TWO_RATES = {"beta": ("beta", 0.3), "betan": ("beta_off", 0.1)}
_THETAS = {"thetae": ("theta_excitatory", 0.3), "thetai": ("theta_inhibitory", 0.1)}
_ALPHA = {"alpha": ("alpha", 0.9)}
_SURPRISE = {"salience": ("salience", 0.2), "gamma": ("gamma", 0.2)}
_HYBRID = {
    "alpha_mack": ("alpha", 0.9),
    "alpha_hall": ("alpha_hall", 0.9),
    "gamma": ("gamma", 0.15),
}

MODELS = {
    "Rescorla Wagner": Model("rescorla-wagner", 1, _ERROR_DRIVEN),
    "Pearce Kaye Hall": Model("pearce-kaye-hall", 0.8, _ALPHA | _TWO_RATES | _SURPRISE),
    "Mackintosh Extended": Model("mackintosh-extended", 0.8, _ALPHA | _TWO_RATES | _THETAS),
    "Le Pelley's Hybrid": Model("le-pelley", 0.8, _HYBRID | _TWO_RATES | _THETAS),
    "MLAB Model": Model("mlab", 1, _ERROR_DRIVEN),
}

_OLDER_KEYS = {"adaptive_type": "model", "betap": "beta", "beta_neg": "betan", "lamda": "lambda"}
_BY_CUE = ("alpha_mack", "alpha_hall", "alpha", "salience", "habituation")
_KEYS = (
    *_BY_CUE,
    *("model", "configural_cues", "lambda", "beta", "betan", "gamma", "thetae", "thetai"),
    *("num_trials", "rho", "nu", "kay", "xi_hall", "part_stimuli"),  # these change no strength
)


def cue_names(text: str) -> list[str]:
    """The cues in some `text`. `A^1` is our `A1`."""
    return [letter + digits + primes for letter, primes, digits in CUE.findall(text.upper())]


def key_of(text: str) -> str:
    """A setting's key, as today's PALMS spells it."""
    key = text.strip().lower()
    return _OLDER_KEYS.get(key, key)


def number(key: str, text: str) -> float:
    """The value that some `text` gives a `key`."""
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{key} must be a number with a decimal point, not '{text}'.") from None


def _letters(name: str) -> str:
    return re.sub("[^a-z]|model$", "", name.lower())


@attrs.frozen
class Settings:
    """All that the `@` lines have said so far.

    Parameters
    ----------
    stated
        The text of each setting that is not for one cue.
    by_cue
        The values that cues have of their own, by the setting's key and the cue.
    """

    stated: Mapping[str, str] = attrs.field(factory=dict)
    by_cue: Mapping[tuple[str, Compound], float] = attrs.field(factory=dict)

    def after(self, line: str) -> "Settings":
        """These settings, and then those of a `line` such as `alpha=0.2;alpha_A=0.4`."""
        stated = dict(self.stated)
        by_cue = dict(self.by_cue)
        for part in filter(str.strip, line.split(";")):
            typed, _, value = part.partition("=")
            key = key_of(typed)
            name, _, cue = key.rpartition("_")
            if key not in _KEYS and name in _BY_CUE and cue_names(cue):
                by_cue[name, tuple(sorted(cue_names(cue)))] = number(typed.strip(), value.strip())
            else:
                stated[key] = value.strip()
        return Settings(stated, by_cue)

    @property
    def model(self) -> Model | None:
        """The model that is named, if we have it."""
        named = _letters(self.stated.get("model", "Rescorla Wagner"))
        for name, model in MODELS.items():
            if _letters(name) == named:
                return model
        return None

    @property
    def configural(self) -> bool:
        """Whether every group has configural cues."""
        text = self.stated.get("configural_cues", "False")
        if text.lower() not in ("true", "false", "1", "0"):
            raise InputError(f"configural_cues must be True or False, not '{text}'.")
        return text.lower() in ("true", "1")

    @property
    def size(self) -> float:
        """Lambda."""
        return self.value("lambda", self.model.size if self.model else 1)

    def value(self, key: str, usual: float) -> float:
        """The number for a `key`, which is `usual` if the file gives none."""
        return number(key, self.stated[key]) if key in self.stated else usual

    def known_model(self) -> Model:
        """The model that is named. It is an error if we lack it, or any of the settings."""
        for key in self.stated:
            if key not in _KEYS:
                raise InputError(f"{unknown('setting', key, _KEYS)} {OTHERWISE}")
        if self.model is None:
            raise InputError(f"{unknown('model', self.stated['model'], MODELS)} {OTHERWISE}")
        return self.model

    def parameters(self, cues: Iterable[Compound]) -> dict[str, float]:
        """Our learner's numbers by path, such as `alpha.A`, in a design with these `cues`."""
        values = {}
        for key, (name, usual) in self.known_model().parameters.items():
            default = self.value(key, usual)
            if key not in _BY_CUE:
                values[name] = default
                continue
            values[f"{name}.default"] = default
            for cue in cues:
                if (key, cue) in self.by_cue:
                    values[f"{name}.{'&'.join(cue)}"] = self.by_cue[key, cue]
                elif len(cue) > 1:  # a configural cue takes the product of its elements' values
                    elements = [self.by_cue.get((key, (each,)), default) for each in cue]
                    values[f"{name}.{'&'.join(cue)}"] = math.prod(elements)
        return values
