"""Judgements that a user supplies: Dunn's ratings, and a sheet that says which uses are in WordNet."""

from pathlib import Path

import pandas as pd

from metaphoricity.io.spreadsheets import write_workbook
from metaphoricity.io.tables import Source, Table

ANSWERS = dict.fromkeys(["yes", "y", "true", "1"], True) | dict.fromkeys(["no", "n", "false", "0"], False)


def read_dunn_ratings(source: Source) -> pd.DataFrame:
    """Return verb, sentence, l1 and l2. Both ratings run from 0 to 1; a percentage needs its % sign."""
    table = Table(source, ["verb", "sentence", "l1", "l2"])
    ratings = table.cells[["sentence"]].assign(l1=table.read_numbers("l1", 0, 1), l2=table.read_numbers("l2", 0, 1))
    ratings.insert(0, "verb", table.read_words("verb"))
    return ratings


def write_judgement_sheet(sheet: pd.DataFrame, file: Path) -> None:
    """Write a workbook to fill in. Every cell is text, so none can turn into a formula, time or number.

    An existing `file` is not overwritten, because it may hold judgements.
    """
    if not file.exists():
        write_workbook({"uses": sheet}, file, {"sentence": 60, "senses": 90})


def read_judgement_sheet(file: str | Path, known_ids: pd.Series) -> pd.Series:
    """Return `in_wordnet` by use id. An empty cell is a missing value."""
    table = Table(file, ["id", "in_wordnet"])
    ids = table.cells["id"]
    table.raise_for_rows(~ids.isin(known_ids), "id", "is not one of the exported uses")
    table.raise_for_rows(ids.duplicated(), "id", "occurs twice")
    return table.read_labels("in_wordnet", ANSWERS).astype("boolean").set_axis(ids)
