"""Where a plan's variability comes from. Noise-free virtual subjects are far too alike."""

from collections.abc import Mapping

import numpy as np

from cuelab.analysis.data.answers import Data
from cuelab.analysis.data.formats import DataSource
from cuelab.analysis.data.reader import read_data
from cuelab.analysis.data.reading import Reading
from cuelab.analysis.statistics.cells import present
from cuelab.analysis.statistics.contrasts import Contrast
from cuelab.analysis.statistics.significance import Sample, pooled_sd
from cuelab.environments.study import Study
from cuelab.learners.parameters import Limits
from cuelab.protocols.errors import InputError


def in_study(study: Study, also: str = "") -> str:
    """What makes the subjects of `study` differ as real ones do, in words.

    Particles alone are too little, and are refused. `also` adds other mends to that message.
    """
    spreads = any(spread.sd != 0 for spread in study.spread.values())
    if not (study.task.variability or spreads):
        low, high = study.suited_task.limits
        noise = (high - low) / 5 if high - low < np.inf else 0.2
        raise InputError(
            "this study's subjects have no noise, so they are far more alike than real ones and "
            f"any effect would look easy to find. Use the study.toml that `cuelab fit` writes{also}"
            f", or state an SD, as in --set task.noise_sd={noise:g}."
        )
    text = ", ".join(study.variability)
    stated = []
    for name in ("noise_sd", "bias_sd", "baseline"):
        if value := getattr(study.task, name, None):
            stated.append(f"task.{name} = {value:.3g}")
    if stated:
        text += f" ({', '.join(stated)})"
    return text


def in_pilot(
    study: Study, contrast: Contrast, pilot: DataSource | Data, columns: Mapping[str, str] | None
) -> tuple[float, list[str]]:
    """The SD between real subjects of a contrast's score, and notes on it."""
    if isinstance(pilot, Data):
        data = pilot
    else:
        data = read_data(pilot, study, Reading(columns=columns or {}))
    if data.is_group_means:
        raise InputError(
            "a pilot needs a row for each subject, and these are means of groups. State the "
            "contrast's SD with --sd."
        )
    complete = [present(each) for each in contrast.scores(data.cell_means())]
    scores = [each for each in complete if len(each) > 1]
    sd = float(pooled_sd([Sample.of(each) for each in scores]))
    if not sd > 0:
        raise InputError(
            "the pilot data need two or more subjects in a group who differ on the contrast."
        )
    notes = [
        f"Pilot data: {' '.join(data.notes)}",
        f"The SD is from the {sum(map(len, scores))} who answered all of the contrast's probes.",
    ]
    if len(scores) == len(complete):
        test = contrast.test(scores)
        effect = f"{test.estimate:.3g} ({test.effect_measure} = {test.effect_size:.2f})"
        notes.append(f"The pilot's own effect is {effect}. The mean below is the model's.")
    return sd, notes


def of_contrast(
    study: Study,
    contrast: Contrast,
    sd: float | None,
    pilot: DataSource | Data | None,
    columns: Mapping[str, str] | None,
) -> tuple[float | None, list[str]]:
    """The SD of a contrast's score, or None if the study's own noise gives it, and notes on it."""
    if pilot is not None and sd is not None:
        raise InputError("give either pilot data or an SD, and not both.")
    if pilot is not None:
        return in_pilot(study, contrast, pilot, columns)
    if sd is not None:
        return Limits(1e-6, 1e6).check("sd", sd), ["Variability comes from a stated SD."]
    source = in_study(study, ", give --pilot DATA or the contrast's --sd")
    return None, [f"Variability comes from {source}."]
