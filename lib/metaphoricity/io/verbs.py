"""A user's verbs: a table with a column of them, or a list with no header."""

import re
from pathlib import Path

import pandas as pd

from metaphoricity.io.cells import WORKBOOK_SUFFIXES, Grid, read_grids
from metaphoricity.io.headers import MissingHeaderError
from metaphoricity.io.tables import Source, Table
from metaphoricity.utils.errors import InputError

MAX_VERBS = 200_000
_MAX_PHRASE_LENGTH = 5  # words
_HEADINGS = dict.fromkeys(["verbs", "word", "words", "lemma", "lemmas", "term", "terms"], "verb")


def read_verbs_table(source: Source) -> Table:
    """Return a table with a `verb` column. A summary row, such as *Total*, is rejected."""
    try:
        table = Table(source, ["verb"], _HEADINGS)
    except MissingHeaderError:
        if isinstance(source, pd.DataFrame) or not (verbs_by_row := _read_list(Path(source).expanduser())):
            raise
        table = Table(pd.DataFrame({"verb": verbs_by_row}), ["verb"], name=str(source))
    if len(table.cells) > MAX_VERBS:
        raise InputError(f"{table.name}: {len(table.cells):,} rows, where up to {MAX_VERBS:,} can be looked up.")
    cells, verbs = table.cells["verb"], table.read_words("verb")
    differs_in_case = (cells != verbs) & cells[0].islower()
    is_final_total = (verbs == "total") & (verbs.index == len(verbs) - 1)
    table.raise_for_summaries("verb", differs_in_case | is_final_total)
    return table


def _read_list(path: Path) -> dict[int, str]:
    """Return the verbs of a single column or row by their positions, and nothing for any other file."""
    grids = [grid for grid in read_grids(path) if grid.read_preview()]
    if not grids or (len(grids) > 1 and path.suffix.lower() in WORKBOOK_SUFFIXES):
        return {}
    rows = _split_rows(grids[0])
    if len(rows) == 1:
        [cells] = rows.values()
        rows = {number: [cell] for number, cell in enumerate(cells, start=1)}
    return {number: cells[0] for number, cells in rows.items()} if all(map(_is_list_entry, rows.values())) else {}


def _split_rows(grid: Grid) -> dict[int, list[str]]:
    """Return the non-empty cells of each non-empty row, split at any separator."""
    rows = {}
    for number, cells in grid.iterate_rows():
        if entries := list(filter(None, map(str.strip, re.split("[,;|]", "|".join(cells))))):
            rows[number] = entries
    return rows


def _is_list_entry(cells: list[str]) -> bool:
    return len(cells) == 1 and len(cells[0].split()) <= _MAX_PHRASE_LENGTH and cells[0].lower() not in ("verb", "verbs")
