"""PALMS `.rw` files: `@key=value` lines, then `group|phase|phase` lines."""

import re
from typing import Any

from cuelab.protocols.design import Phase, Protocol
from cuelab.protocols.errors import InputError, clean_name, find, place
from cuelab.protocols.trial import Trial

_CUE = re.compile(r"([A-Z])('*)(?:\^([0-9]+))?")
_TRIAL = re.compile(rf"([0-9]{{0,18}})((?:{_CUE.pattern})+)(\+\+|\+|-|)")
_UNUSED = re.compile(
    r"(alpha_mack|alpha_hall|salience|habituation|theta[ei])(_.+)?|num_trials|gamma|rho|nu|kay|xi_hall"
)

# The models that we have too, with the values that PALMS gives parameters that a file leaves out.
_MODELS: dict[str, dict[str, float]] = {
    "rescorla-wagner": {"alpha": 0.2, "beta": 0.5, "betan": 0.4, "lambda": 1},
    "pearce-kaye-hall": {
        "alpha": 0.9,
        "beta": 0.3,
        "betan": 0.1,
        "lambda": 0.8,
        "gamma": 0.2,
        "salience": 0.2,
    },
}
_OTHERWISE = "To run its design with a learner of ours, add --set learner.kind=rescorla-wagner."


def _cues(text: str) -> list[str]:
    """`A^1` is our `A1`."""
    return [letter + digits + primes for letter, primes, digits in _CUE.findall(text.upper())]


def _number(key: str, text: str | float) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"{key} must be a number with a decimal point, not '{text}'.") from None


def _key(text: str) -> str:
    return text.strip().lower().replace("lamda", "lambda")


def _phase(name: str, text: str, size: float, betas: set[float]) -> Phase | None:
    parts = [part for part in "".join(text.split()).split("/") if part]
    trials = []
    for key, _, value in (part.partition("=") for part in parts if "=" in part):
        if find("phase setting", _key(key), ["lambda", "beta"]) == "beta":
            betas.add(_number(key, value))
        else:
            size = _number(key, value)
    for part in parts:
        if "=" in part or part == "rand":
            continue
        if (match := _TRIAL.fullmatch(part.upper())) is None:
            raise InputError(f"'{part}' is not a PALMS trial, such as 12AB+ or 4C^1-.")
        if part.endswith("++"):
            raise InputError(
                f"'{part}' doubles the learning rate, which is not modelled. "
                "Write + to run the rest, or add lambda=2 to the phase for a double outcome."
            )
        outcome = size if part.endswith("+") else 0
        trials.append(Trial(_cues(match[2]), outcome, count=int(match[1] or 1)))
    order = "shuffled" if "rand" in parts else "listed"
    return Phase(name, trials, order=order if len(trials) > 1 else None) if trials else None


def _learner(kind: str, given: dict[str, str], cues: set[str]) -> dict[str, Any]:
    settings: dict[str, str | float] = {**_MODELS[kind], **given}
    configural = str(settings.pop("configural_cues", "false")).lower() == "true"
    alpha = {"default": _number("alpha", settings["alpha"])}
    for key, value in settings.items():
        if key.startswith("alpha_") and not _UNUSED.fullmatch(key):
            named = _cues(key.removeprefix("alpha_"))
            if (name := "&".join(sorted(named))) in cues and (configural or len(named) == 1):
                alpha[name] = _number(key, value)
        elif key.startswith("salience_") and "salience" in _MODELS[kind]:
            raise InputError(f"a fixed salience for each cue ({key}) is not modelled. {_OTHERWISE}")
        elif key not in _MODELS[kind] and not _UNUSED.fullmatch(key):
            raise InputError(f"the setting {key} is not modelled. {_OTHERWISE}")
    for name in sorted(cues - set(alpha)) if configural else ():
        if "&" in name:
            raise InputError(f"the configural cue {name} has no alpha. Give it one. {_OTHERWISE}")
    values = {key: _number(key, settings[key]) for key in _MODELS[kind]}
    salience = values.get("salience", 1.0)  # it only ever multiplies the two rates
    rates = {"beta": values["beta"] * salience, "beta_off": values["betan"] * salience}
    extra = {"gamma": values["gamma"]} if "gamma" in values else {}
    return {"kind": kind, "alpha": alpha, "configural": configural} | rates | extra


def read_design(text: str, *, with_learner: bool = True) -> dict[str, Any]:
    """A file's groups and, unless the user has chosen another, its learner."""
    settings: dict[str, str] = {}
    groups: dict[str, Protocol] = {}
    betas: set[float] = set()
    changes_midway = False
    for number, raw in enumerate(text.splitlines(), 1):
        line = raw.partition("#")[0].strip()
        with place(f"line {number}"):
            if line.startswith("@"):
                changes_midway |= bool(groups)
                pairs = (part.partition("=") for part in line[1:].split(";") if part.strip())
                settings |= {_key(key): value.strip() for key, _, value in pairs}
            elif line:
                name, *cells = line.split("|")
                if (name := clean_name(name)) in groups:
                    raise InputError(f"the group '{name}' has a line already. Rename one.")
                usual = _MODELS.get(_kind(settings), {"lambda": 1})["lambda"]
                size = _number("lambda", settings.get("lambda", usual))
                phases = (
                    _phase(f"phase {i}", cell, size, betas) for i, cell in enumerate(cells, 1)
                )
                groups[name] = Protocol([phase for phase in phases if phase is not None])
    if not groups:
        raise InputError("there are no groups. Add a line such as Blocking|12A+|4AB+.")
    if not with_learner:
        return {"groups": groups}
    if (kind := _kind(settings)) not in _MODELS:
        raise InputError(f"the learner '{settings['model']}' is not modelled. {_OTHERWISE}")
    if betas or changes_midway:
        what = "a beta for each phase" if betas else "a change of settings between groups"
        raise InputError(f"{what} is not modelled. {_OTHERWISE.replace('rescorla-wagner', kind)}")
    settings.pop("model", None)
    compounds = {trial.cues for group in groups.values() for _, trial in group.trials}
    cues = {cue for shown in compounds for cue in (*shown, "&".join(sorted(shown)))}
    return {"groups": groups, "learner": _learner(kind, settings, cues)}


def _kind(settings: dict[str, str]) -> str:
    return "-".join(settings.get("model", "rescorla-wagner").lower().split())
