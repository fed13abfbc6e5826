"""Tables written for spreadsheets. Text stays text: no cell turns into a formula, and 007 keeps its zeros."""

import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from metaphoricity.utils.filesystem import write_atomically

if TYPE_CHECKING:
    from metaphoricity.io.tables import Table

LONGEST_CELL = 32_767  # Excel's limit
_FORMULA = re.compile(r"[=+\-@\t\r](?![\d.,]*(?:[eE][+-]?\d+)?%?$)")  # a signed number, or a lone dash, is harmless
_PLAIN_NUMBER = r"(?:-?(?:0|[1-9]\d{0,9})(?:\.\d{1,17})?)?"
_ILLEGAL_IN_XML = re.compile(r"[\0-\b\v\f\x0e-\x1f\ufffe\uffff]")


def write_csv(table: pd.DataFrame, file: Path, **options: object) -> None:
    """Write `table` without its index, with formulas escaped. `options` are those of `DataFrame.to_csv`."""
    table = table.apply(lambda column: column if column.dtype.kind in "biuf" else column.map(_escape_formula))
    with write_atomically(file) as temporary_path:
        table.rename(columns=_escape_formula).to_csv(temporary_path, index=False, **options)


def _escape_formula(cell: object) -> object:
    """CSV has no types, so text that a spreadsheet would evaluate gets a leading apostrophe."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    """Remove the apostrophe that `write_csv` puts before a formula."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def check_fits_excel(table: Table) -> None:
    """Raise `InputError` if a cell of `table` is too long for the workbook of results."""
    for column, cells in table.cells.items():
        reason = f"{column} is longer than the {LONGEST_CELL:,} characters that an Excel cell holds"
        table.raise_for_rows(cells.str.len() > LONGEST_CELL, None, reason)


def convert_numeric_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Convert each text column that holds only plain numbers, unless that would turn item 1.10 into item 1.1."""

    def convert_column(column: pd.Series) -> pd.Series:
        if not column.str.fullmatch(_PLAIN_NUMBER).all():
            return column
        if str(column.name).lower() in ("id", "item") and column.str.contains(r"\.\d*0$").any():
            return column
        numbers = pd.to_numeric(column)
        return numbers if numbers.nunique(dropna=False) == column.nunique() else column

    return table.apply(convert_column)


def write_workbook(sheets: Mapping[str, pd.DataFrame], file: Path, widths: Mapping[str, int] | None = None) -> None:
    """Write a sheet for each table. `widths` sets some columns' widths in characters, and makes all text wrap."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment
    from openpyxl.utils import get_column_letter

    workbook, wrapping = Workbook(write_only=True), Alignment(wrap_text=True, vertical="top")

    def make_cell(sheet: object, value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        cell = WriteOnlyCell(sheet, _ILLEGAL_IN_XML.sub(lambda character: f"_x{ord(character[0]):04X}_", value))
        cell.data_type = "s"
        if widths:
            cell.number_format, cell.alignment = "@", wrapping
        return cell

    for name, table in sheets.items():
        sheet = workbook.create_sheet(name)
        sheet.freeze_panes = "A2"
        for number, column in enumerate(table.columns, 1):
            width = (widths or {}).get(column, max(14, len(column) + 2))
            sheet.column_dimensions[get_column_letter(number)].width = width
        for row in chain([table.columns], table.itertuples(index=False)):
            sheet.append([make_cell(sheet, value) for value in row])
    with write_atomically(file) as temporary_path:
        workbook.save(temporary_path)
