"""The sheet in which a user corrects the tagger's verdicts, and that sheet read back."""

from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from metaphoricity.io.judgements import ANSWERS
from metaphoricity.io.spreadsheets import write_workbook
from metaphoricity.io.tables import Source, Table
from metaphoricity.utils.errors import InputError

MAX_ROWS = 100_000
_KEY = ["text", "start"]
_COLUMNS = [*_KEY, "left", "word", "metaphor", "right", "word_class", "tagger"]
_LABELS = {True: "yes", False: "no"}


class Corrections(NamedTuple):
    """A corrected sheet, matched with the tagger's words."""

    checked: pd.DataFrame  # the words that have a verdict in the sheet, with that verdict as `corrected`
    unmatched: pd.DataFrame  # text, start, word and metaphor of each verdict on a string that is not counted as a word
    sheet: pd.DataFrame  # every row, with the user's columns


def read_correction_sheet(source: Source, words: pd.DataFrame, texts: Mapping[Hashable, str]) -> Corrections:
    """Match a sheet's rows, in any order, with the `words` of `texts`. Raise `InputError` if it is of other texts."""
    table = Table(source, [*_KEY, "word", "metaphor"])
    sheet = table.raw_cells[["text", "word"]].astype("str")  # the word NA is no missing value
    sheet = sheet.assign(start=table.read_counts("start"), corrected=table.read_labels("metaphor", ANSWERS))
    table.raise_for_rows(sheet.duplicated(_KEY), "word", "is in the sheet twice")
    joined = sheet.merge(words.astype({"text": "str"}), how="left", on=_KEY, suffixes=("_in_sheet", ""))

    # A spreadsheet rewrites numbers, dates and TRUE.
    is_same_word = (joined["word"].str.lower() == sheet["word"].str.lower()) | ~joined["word"].str.isalpha()
    is_matched = joined["word"].notna() & is_same_word
    contents = {str(text_id): text for text_id, text in texts.items()}
    rows = sheet[["word", *_KEY]].itertuples(index=False)
    is_in_text = [_is_at_offset(word, text_id, start, contents) for word, text_id, start in rows]
    reason = "is not at that offset in that text. Use the same texts as when the sheet was made"
    table.raise_for_rows(~(is_matched | pd.Series(is_in_text)), "word", reason)

    has_verdict = sheet["corrected"].notna()
    if not (has_verdict & is_matched).any():
        raise InputError(f"{table.name}: no row has yes or no under metaphor for a word that the tagger counts.")
    checked = joined[has_verdict & is_matched].drop(columns="word_in_sheet").astype({"corrected": bool})
    sheet["metaphor"] = sheet.pop("corrected").map(_LABELS)
    user_columns = table.get_original().loc[:, ~table.cells.columns.isin(_COLUMNS)]
    all_columns = pd.concat([sheet, table.raw_cells.filter(["left", "right", "word_class"]), user_columns], axis=1)
    return Corrections(checked, sheet.loc[has_verdict & ~is_matched, [*_KEY, "word", "metaphor"]], all_columns)


def _is_at_offset(word: str, text_id: str, start: int, contents: dict[str, str]) -> bool:
    """An earlier version may have counted a string that is no word now. A spreadsheet may have rewritten a number."""
    actual = contents.get(text_id, "")[start : start + max(1, len(word))]
    return bool(actual) and (actual.lower() == word.lower() or (actual[0].isdigit() and not word.isalpha()))


def write_correction_sheet(words: pd.DataFrame, file: Path, earlier: Corrections | None = None) -> None:
    """Write a row for each of `words`, which need `left` and `right`.

    With `earlier`, all of its rows, verdicts and columns are kept, and a word that it did not check has no verdict.
    """
    verdicts = words["metaphor"].map(_LABELS)
    sheet = words.assign(metaphor=verdicts, tagger=verdicts).astype({"text": "str"})[_COLUMNS]
    if earlier:
        text_order = {text_id: index for index, text_id in enumerate(sheet["text"].unique())}
        sheet = earlier.sheet.set_index(_KEY).combine_first(sheet.drop(columns="metaphor").set_index(_KEY))
        sheet = sheet.reset_index()[list(dict.fromkeys([*_COLUMNS, *earlier.sheet]))].sort_values("start")
        sheet = sheet.sort_values("text", key=lambda ids: ids.map(text_order), kind="stable")
    write_workbook({"verdicts": sheet}, file, {"text": 24, "left": 64, "right": 64})
