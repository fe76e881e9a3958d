"""Redraw the manual's figures, and its table of claims: python docs/refresh.py"""

import re
import tomllib
from pathlib import Path

from matplotlib.figure import Figure

import cuelab
from cuelab.analysis.plots.style import render

DOCS = Path(__file__).parent


def save(name: str, figure: Figure, dpi: int = 90) -> None:
    (DOCS / "figures" / f"{name}.png").write_bytes(render(figure, "png", dpi))


def study_on(page: str) -> cuelab.Study:
    """The first study file that a `page` shows."""
    text = (DOCS / page).read_text("utf-8").split("```toml")[1].split("```")[0]
    return cuelab.Study(**tomllib.loads(text))


def main() -> None:
    save("blocking", cuelab.simulate("beckers2005-exp2", rng=1).plot(), 130)
    save("unblocking", cuelab.compare(study_on("tutorial.md"), rng=1).plot())
    save("recovery", cuelab.response_curves(cuelab.simulate(study_on("procedures.md"), rng=1)))
    groups = {"paired": "10AB~ | 10A+ | B?", "unpaired": "10A~ / 10B~ | 10A+ | B?"}
    linked = cuelab.simulate(cuelab.Study(groups, learner="heidi"), rng=1)
    save("links", cuelab.links_plot(linked), 80)
    save("phenomena", cuelab.phenomena(rng=1).plot(), 80)

    found, page = cuelab.replicate(rng=1), DOCS / "replication.md"
    text = page.read_text("utf-8")
    for name in re.findall(r"figures/(.+)\.png", text):
        save(name, found.figures[name])
    lines = ["| figure | claim | ours | inference | verdict | two slots |", "|---" * 6 + "|"]
    for row in found.table.to_dict("records"):
        verdict = f"**{row['verdict']}**. {row['reason']}" if row["reason"] else row["verdict"]
        cells = [row["figure"], row["claim"], row["ours"], row["inference"], verdict]
        lines.append(f"| {' | '.join(cells)} | {row['two_slots_verdict'] or 'the same model'} |")
    before, _, after = text.split("<!-- claims -->")
    table = "\n\n" + "\n".join(lines) + "\n\n"
    page.write_text("<!-- claims -->".join([before, table, after]), "utf-8")


if __name__ == "__main__":
    main()
