"""The library's advice names options of the command line. On a page it names controls."""

import re

_REWORDED = {
    r"Use the study\.toml that `cuelab fit` writes.*": (
        "Choose a stated SD or the pilot data under Variability, make a fit the study, "
        "or raise noise SD under Task."
    ),
    r"the study\.toml that `cuelab fit` writes": "a fit that you have made the study",
    r"say so with --dialect (\w+)": r"choose \1 under Notation, and open it again",
    r"add --set learner\.kind=[\w-]+": "tick “Leave out its learner”, and open it again",
    r"(?:write )?--set task\.kind=(\w+)": r"choose \1 under Task",
    r"task\.kind=(\w+)": r"\1",
    r'--set "task\.(\w+)=([^"]*)"': r"\1 \2 under Task",
    r"--set task\.noise_sd=": "noise SD, under Task, at ",
    r"--set order=(\w+)": r"\1 under Trial order",
    r"as in learner\.outcome_unit=": "with outcome unit, under More settings, at ",
    r"give a parameter a \[spread\]": "fill in a box under Differences between subjects",
    r"with --sd": "under Variability",
    r"Raise --subjects": "Raise n in the design",
    r"Leave out --per-subject": "Untick “Each subject alone”",
    r"--format svg": "the SVG download",
    r"--key \S*/": "the key ",
    r"--key\b": "key file",
    r'--sheet ("[^"]*")': r"\1 under Sheet",
    r"--columns\b": "Columns:",
    r"--codes\b": "Codes:",
    r"--where(?= \S*[=<>]| \")": "Keep rows:",
    r"--where\b": "Keep rows",
}


def for_the_page(text: str) -> str:
    """A message or a remark, as `text` that speaks of the page's own controls."""
    for option, control in _REWORDED.items():
        text = re.sub(option, control, text)
    return text
