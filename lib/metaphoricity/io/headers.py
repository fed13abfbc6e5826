"""The one rule for a table's header: the first row with the required names, below nothing but a title."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from metaphoricity.io.cells import WORKBOOK_SUFFIXES, Grid, Row
from metaphoricity.utils.errors import InputError

_MAIN_SHEET_NAMES = ("results", "measures", "verdicts", "uses")  # of the workbooks that this package writes


class MissingHeaderError(InputError):
    """No row qualifies as the header."""


class Schema(NamedTuple):
    """The names that a table needs, and the headings that stand for them."""

    layouts: list[Collection[str]]  # all the names of any one layout are required
    aliases: Mapping[str, str]  # heading to name, where no column has that name
    user_headings: Mapping[str, str]  # heading to name, which takes precedence over a column of that name

    def name_columns(self, header: list[str]) -> list[str]:
        names = list(map(normalize_heading, header))
        displaced = {name: f"{name}_own" for heading, name in self.user_headings.items() if heading in names}
        names = [self.user_headings.get(name, displaced.get(name, name)) for name in names]
        for alias, name in self.aliases.items():
            if alias in names and name not in names:
                names[names.index(alias)] = name
        return [name or f"column_{number}" for number, name in enumerate(names, 1)]

    def accepts_header(self, header: list[str]) -> bool:
        return any(map(set(self.name_columns(header)).issuperset, self.layouts))

    def describe_missing(self, headers: list[list[str]]) -> str:
        """Name the columns that the most complete of `headers` lacks."""
        required = self.layouts[0]
        present = map(self.name_columns, headers or [[]])
        missing = min(([name for name in required if name not in names] for names in present), key=len)
        return f"no column named {', '.join(missing)}. It needs {'; or '.join(map(', '.join, self.layouts))}."


class Header(NamedTuple):
    grid: Grid
    row_number: int
    cells: list[str]


def normalize_heading(heading: str) -> str:
    return re.sub(r"[\s-]+", "_", heading.strip().lower())


def find_header(path: Path, grids: list[Grid], schema: Schema) -> Header:
    """Return the header among the `grids` of the file `path`.

    Raise `MissingHeaderError` if there is none, and `InputError` if several sheets have one.
    """
    headers, rejected_rows, hint = [], [], ""
    for grid in grids:
        rows = [(number, _trim_row(cells)) for number, cells in grid.read_preview()]
        index = next((index for index, (_, cells) in enumerate(rows) if schema.accepts_header(cells)), len(rows))
        rejected_rows += [cells for _, cells in rows[:index]]
        if index == len(rows):
            continue
        if table_row := _find_table_row(rows[:index], len(rows[index][1])):
            hint = f" Row {rows[index][0]} has such names, but row {table_row} above it seems to be part of the table."
            hint += f" If row {rows[index][0]} is the header, delete the rows above it."
        else:
            headers.append(Header(grid, *rows[index]))
    if not headers:
        raise MissingHeaderError(f"{path}: {schema.describe_missing(rejected_rows)}{hint}")
    return _select_header(path, headers)


def _select_header(path: Path, headers: list[Header]) -> Header:
    if path.suffix.lower() not in WORKBOOK_SUFFIXES:
        return min(headers, key=lambda header: header.row_number)
    sheet_names = [header.grid.sheet_name for header in headers]
    if len(headers) > 1 and sheet_names[0] not in _MAIN_SHEET_NAMES:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, sheet_names))} all have the required columns. "
            "Hide all but one, or combine them."
        )
    return headers[0]


def _trim_row(cells: list[str]) -> list[str]:
    return cells[: max(number for number, cell in enumerate(cells, 1) if cell.strip())]


def _find_table_row(rows_above: list[Row], header_width: int) -> int | None:
    """Return the number of the first of `rows_above` that cannot be a title or a note."""
    return next((number for number, cells in rows_above if not _is_title(cells, header_width)), None)


def _is_title(cells: list[str], header_width: int) -> bool:
    """A title is narrower than the table. Above a single column, it also differs from a heading and from a value."""
    if header_width > 1:
        return len(cells) < header_width or sum(bool(cell.strip()) for cell in cells) == 1
    title = " ".join(cells).strip()
    return not (title.islower() or title.isalpha() or re.search(r"[,;|]\S|[.!?]$", title))
