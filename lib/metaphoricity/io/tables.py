"""The one set of checks for the tables that users supply, as files or as frames."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path
from textwrap import shorten

import numpy as np
import pandas as pd

from metaphoricity.io.cells import read_grids
from metaphoricity.io.headers import Header, MissingHeaderError, Schema, find_header, normalize_heading
from metaphoricity.utils.errors import InputError

type Source = str | Path | pd.DataFrame

_MISSING = ["NA", "N/A", "#N/A", "<NA>", "NaN"]  # as R, Excel and pandas write it; null and nan are words
_MISSING_NUMBERS = ["", "na", "n/a", "nan", ".", "-", "–", "—"]
_SUMMARY = r"(?:grand |sub)?(?:totals?|sum|mean|average|median|sd|count):?"
_EXCEL_ERRORS = ["#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!"]


class Table:
    """A user's table, with checks whose errors name the file, the row and the cause.

    Parameters
    ----------
    source : a file or a frame.
    required : the column names that the header must have, in any letter case.
    aliases : headings that stand for a name that no column has.
    otherwise : alternatives to `required`.
    content : the file's bytes, if it was unpacked from an archive.
    name : what an error calls a frame.
    headings : the user's heading for some names. It takes precedence over a column of that name.

    Attributes
    ----------
    cells : the non-empty rows as stripped text, with "" for a missing value.
    raw_cells : the same rows with their original values.
    rows : each row's number in the file, or its index in the frame.
    na_rows : the same for the rows that were omitted because they hold only NA.
    """

    def __init__(
        self,
        source: Source,
        required: Collection[str],
        aliases: Mapping[str, str] | None = None,
        otherwise: Collection[Collection[str]] = (),
        content: bytes | None = None,
        name: str = "The table",
        headings: Mapping[str, str] | None = None,
    ) -> None:
        user_headings = {normalize_heading(heading): column for column, heading in (headings or {}).items()}
        schema = Schema([required, *otherwise], aliases or {}, user_headings)
        if isinstance(source, pd.DataFrame):
            self.name, frame = name, _move_index_to_column(source)
            if not schema.accepts_header(header := list(map(str, frame.columns))):
                raise MissingHeaderError(f"{name}: {schema.describe_missing([header])}")
        else:
            self.name = str(path := Path(source).expanduser())
            frame = _read_body(path, find_header(path, read_grids(path, content), schema))
        names = schema.name_columns(header := list(map(str, frame.columns)))
        self._header = [heading.strip() or column for heading, column in zip(header, names, strict=True)]
        self._set_cells(frame.set_axis(names, axis=1))

    def _set_cells(self, frame: pd.DataFrame) -> None:
        if (repeated := frame.columns[frame.columns.duplicated()]).size:
            raise InputError(f"{self.name}: two columns are named {repeated[0]}.")
        texts = frame.astype("str").fillna("").apply(lambda column: column.str.strip())
        cells = texts.mask(texts.isin(_MISSING), "")
        is_filled = (cells != "").any(axis=1).to_numpy()
        if not is_filled.any():
            raise InputError(f"{self.name}: no rows below the header.")
        self.rows, self.na_rows = frame.index[is_filled], frame.index[~is_filled & (texts != "").any(axis=1).to_numpy()]
        self.raw_cells, self.cells = frame[is_filled].reset_index(drop=True), cells[is_filled].reset_index(drop=True)
        if len(cells.columns) > 1:
            self.raise_for_rows(self.cells.eq(self._header).all(axis=1), cells.columns[0], "begins the header again")

    def get_original(self) -> pd.DataFrame:
        """Return `raw_cells` under the user's headings."""
        return self.raw_cells.set_axis(self._header, axis=1)

    def raise_for_rows(self, invalid_mask: pd.Series, column: str | None, reason: str) -> None:
        """Raise `InputError` for the first row of `invalid_mask`, if any, and quote its cell in `column`."""
        if invalid_mask.any():
            index = invalid_mask.to_numpy().argmax()
            cell = f"{column} {shorten(self.cells[column].iloc[index], 80)!r} " if column else ""
            raise InputError(f"{self.name}, row {self.rows[index]}: {cell}{reason}.")

    def raise_for_summaries(self, column: str, suspect_mask: pd.Series | bool = False) -> None:
        """Reject a row whose `column` is *Total*, *Mean* or the like.

        Those are words too, so the row must be in `suspect_mask`, or end the table with a column's sum or mean.
        """
        has_label = self.cells[column].str.lower().str.fullmatch(_SUMMARY) & (self.cells.index > 0)
        is_trailing = has_label[::-1].cummin()[::-1]
        for other_column in self.cells if is_trailing.any() else []:
            values = pd.to_numeric(self.cells[other_column].str.replace(",", "."), errors="coerce").astype(float)
            if (data := values[~has_label]).count() > 1:
                is_aggregate = np.isclose(values, data.sum()) | np.isclose(values, data.mean(), atol=0.0051)
                suspect_mask |= is_trailing & is_aggregate
        advice = "Delete it or, if it is a word like the others, move it up and write it in lower case"
        self.raise_for_rows(has_label & suspect_mask, column, f"looks like a summary of the rows above. {advice}")

    def read_text(self, column: str) -> pd.Series:
        """Return the cells of `column`, which are all empty if there is no such column."""
        if column not in self.cells:
            return pd.Series("", self.cells.index, dtype="str")
        self.raise_for_rows(self.cells[column].isin(_EXCEL_ERRORS), column, "is a spreadsheet's error")
        return self.cells[column]

    def read_words(self, column: str) -> pd.Series:
        """Return the cells of `column` in lower case. None may be empty."""
        self.raise_for_rows(self.read_text(column) == "", column, "is empty")
        return self.cells[column].str.lower()

    def read_labels(self, column: str, values_by_label: Mapping[str, object]) -> pd.Series:
        """Return each label's value. An empty cell is a missing value."""
        labels = self.read_text(column).str.lower()
        self.raise_for_rows(~labels.isin([*values_by_label, ""]), column, f"is not one of {', '.join(values_by_label)}")
        return labels.map(values_by_label)

    def parse_numbers(self, column: str) -> tuple[pd.Series, pd.Series]:
        """Return the numbers of `column`, and a mask of the cells that hold neither a number nor a missing value."""
        cells, raw_cells = self.cells[column], self.raw_cells[column]
        values = raw_cells.astype(float) if raw_cells.dtype.kind in "iuf" else _parse_decimals(cells)
        return values, ~np.isfinite(values) & ~cells.str.lower().isin([*_MISSING_NUMBERS, ",", "−"])

    def read_numbers(
        self, column: str, low: float = -np.inf, high: float = np.inf, optional: bool = False
    ) -> pd.Series:
        """Return numbers from `low` to `high`. With `optional`, a value may be missing."""
        values, is_invalid = self.parse_numbers(column)
        if (is_invalid := is_invalid | (values.isna() & (not optional))).any():
            self.raise_for_rows(is_invalid, column, explain_non_number(self.cells[column][is_invalid].iloc[0]))
        self.raise_for_rows((values < low) | (values > high), column, f"is not between {low:g} and {high:g}")
        return values

    def read_counts(self, column: str) -> pd.Series:
        """Return non-negative integers. 1,000 and 1.000 are rejected, since their value depends on the locale."""
        is_grouped = self.cells[column].str.fullmatch(r"\d{1,3}(?:[.,\s]\d{3})+")
        self.raise_for_rows(is_grouped, column, "is ambiguous. Write counts without thousands separators")
        values = self.read_numbers(column, 0, 1e15)
        self.raise_for_rows(values % 1 != 0, column, "is not a whole number")
        return values.astype("int64")


def explain_non_number(cell: str) -> str:
    if re.fullmatch(r"\d{1,3}([,.\s]\d{3})+([,.]\d+)?", cell):
        return "is ambiguous. Write numbers without thousands separators"
    return "lacks the % sign of other cells" if re.fullmatch(r"-?\d+([,.]\d+)?", cell) else "is not a number"


def _parse_decimals(cells: pd.Series) -> pd.Series:
    """Accept a decimal point or comma, and `83%` as 0.83. An ambiguous cell gives NaN."""
    texts = cells.str.replace(",", ".").str.replace("−", "-")
    values = pd.to_numeric(texts.str.removesuffix("%").str.strip(), errors="coerce").astype(float)
    is_percent = texts.str.endswith("%")
    values = values.where(~is_percent, values / 100).mask(~is_percent & (values.abs() > 1) & is_percent.any())
    # 1,234 beside any whole number, or 1.234 beside 789, is ambiguous unless another cell shows a decimal mark.
    for mark, minimum in {",": 0, ".": 10}.items():
        has_mark = cells.str.contains(mark, regex=False) & (texts != ".")
        is_grouped = cells[has_mark].str.fullmatch(rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+").all()
        values = values.mask(has_mark & is_grouped & (values[~has_mark] >= minimum).any())
    return values


def _move_index_to_column(frame: pd.DataFrame) -> pd.DataFrame:
    """Copy an index that is named, or holds text, to a column."""
    name = frame.index.name
    if name not in (None, *frame) or (name is None and frame.index.dtype == "str"):
        return frame.assign(**{str(name or "index"): frame.index})
    return frame


def _read_body(path: Path, header: Header) -> pd.DataFrame:
    """Return the rows below `header`, indexed by their numbers in the file."""
    width, rows = len(header.cells), {}
    for number, cells in header.grid.iterate_rows():
        if number > header.row_number:
            cells = [cell.strip() for cell in cells]
            if any(cells[width:]):
                cause = "more cells than the header has names. Put text with a separator in quotes"
                raise InputError(f"{path}, row {number}: {cause}.")
            rows[number] = cells[:width] + [""] * (width - len(cells))
    return pd.DataFrame(list(rows.values()), index=list(rows), columns=header.cells, dtype="str")
