"""The groups-by-phases table, as text boxes."""

from typing import Any

import attrs
from shiny import ui

from cuelab.environments.study import Study
from cuelab.protocols.errors import InputError, whole_number
from cuelab.protocols.notation import parse_phase
from cuelab.protocols.sheets import Row
from cuelab.protocols.tables import design_table, read_design

MAX_BOXES = 400


@attrs.frozen
class Sheet:
    """Columns are the group, its size, then the phases. A new `edition` gets new boxes."""

    edition: int
    rows: list[list[str]]

    def __attrs_post_init__(self) -> None:
        whole_number(
            "the number of cells in the app's table",
            len(self.rows) * len(self.rows[0]),
            1,
            MAX_BOXES,
        )

    @classmethod
    def of(cls, study: Study, edition: int) -> "Sheet":
        sizes = ["n", *map(str, study.subjects.values())]
        return cls(
            edition,
            [
                [row[0], n, *row[1:]]
                for row, n in zip(design_table(study.groups), sizes, strict=True)
            ],
        )

    def box(self, row: int, column: int) -> str:
        return f"cell_{self.edition}_{row}_{column}"

    def typed(self, inputs: Any) -> "Sheet":
        """The sheet as it now stands on the page."""

        def text(row: int, column: int) -> str:
            box = self.box(row, column)
            return str(inputs[box]()).strip() if box in inputs else self.rows[row][column]

        return Sheet(
            self.edition, [[text(r, c) for c in range(len(row))] for r, row in enumerate(self.rows)]
        )

    def with_group(self, edition: int) -> "Sheet":
        return Sheet(edition, [*self.rows, [f"group {len(self.rows)}", *self.rows[-1][1:]]])

    def with_phase(self, edition: int) -> "Sheet":
        """A new column goes before a closing test."""
        header = self.rows[0]
        at = len(header) - all("?" in row[-1] for row in self.rows[1:])
        cells = [f"phase {len(header) - 1}", *[""] * (len(self.rows) - 1)]
        return Sheet(
            edition,
            [[*row[:at], cell, *row[at:]] for row, cell in zip(self.rows, cells, strict=True)],
        )

    def mistakes(self) -> dict[str, str]:
        """Messages, by the box that each is about."""
        found = {}
        for r, row in enumerate(self.rows[1:], 1):
            for c, text in enumerate(row[1:] if any(row[2:]) else (), 1):
                try:
                    if c == 1:
                        whole_number(
                            "subjects", int(text[:12]) if text.isdecimal() else text, 1, 10**6
                        )
                    elif text:
                        parse_phase(self.rows[0][c] or "phase", text)
                except InputError as error:
                    found[self.box(r, c)] = str(error)
        return found

    def design(self) -> dict[str, Any]:
        """The groups and their sizes. A row with no trials is left out."""
        rows = [Row(number, row) for number, row in enumerate(self.rows) if any(row[2:])]
        return read_design(rows or [Row(0, self.rows[0])], "cuelab")

    def boxes(self) -> ui.Tag:
        def cell(r: int, c: int) -> ui.Tag:
            if r == 0 and c < 2:
                return ui.tags.th(self.rows[r][c], class_=("name", "size")[c])
            longest = max(len(row[c]) for row in self.rows)
            label = f"{self.rows[r][0]}, {self.rows[0][c]}" if r else "phase name"
            box = ui.tags.input(
                {"aria-label": label},
                id=self.box(r, c),
                value=self.rows[r][c],
                type="text",
                spellcheck="false",
                class_="shiny-input-text form-control",
                style=f"min-width: {min(longest, 44) + 3}ch",
            )
            return (ui.tags.td if r else ui.tags.th)(box, ui.div(class_="mistake", role="alert"))

        rows = (
            ui.tags.tr(*(cell(r, c) for c in range(len(row)))) for r, row in enumerate(self.rows)
        )
        return ui.tags.table(*rows, class_="design")
