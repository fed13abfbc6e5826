"""From a file's bytes to its rows of text: CSV, TSV or Excel."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from metaphoricity.io.decoding import check_expanded_size, decode_text
from metaphoricity.io.spreadsheets import unescape_formula
from metaphoricity.utils.errors import InputError

if TYPE_CHECKING:
    from openpyxl.cell import Cell
    from openpyxl.worksheet.worksheet import Worksheet

type Row = tuple[int, list[str]]  # its number in the file, and its cells

MAX_MEGABYTES = 500
PREVIEW_ROW_COUNT = 50
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")


class Grid(NamedTuple):
    """The rows of one sheet, or of a text file under one separator."""

    sheet_name: str
    iterate_rows: Callable[[], Iterator[Row]]

    def read_preview(self) -> list[Row]:
        """Return the non-empty rows among the first `PREVIEW_ROW_COUNT`, up to any syntax error."""
        rows: list[Row] = []
        with suppress(InputError):  # under the wrong separator, valid quoting is a syntax error
            rows.extend(row for row in islice(self.iterate_rows(), PREVIEW_ROW_COUNT) if "".join(row[1]).strip())
        return rows


def read_grids(path: Path, content: bytes | None = None) -> list[Grid]:
    """Return a grid for each visible sheet or possible separator. `content` replaces the file's own bytes."""
    content = _read_bytes(path) if content is None else content
    if path.suffix.lower() in (".xls", ".ods", ".numbers", ".docx", ".pdf"):
        raise InputError(f"{path}: this format is not read. Save the table as .xlsx or .csv.")
    if path.suffix.lower() in WORKBOOK_SUFFIXES:
        return _read_sheets(path, content)
    try:
        text = decode_text(content)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: the file is damaged ({error.reason}).") from error
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    grids = [Grid("", partial(_iterate_delimited_rows, path, text, separator)) for separator in "\t;,|"]
    return list(filter(_is_rectangular, grids)) or grids


def _read_bytes(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if path.stat().st_size > MAX_MEGABYTES * 2**20:
        raise InputError(f"{path}: tables are limited to {MAX_MEGABYTES} MB.")
    return path.read_bytes()


def _is_rectangular(grid: Grid) -> bool:
    """A separator that splits several rows into the same number of cells is the file's."""
    widths = [len(cells) for _, cells in grid.read_preview()]
    return len(widths) > 1 and min(widths) == max(widths) > 1


def _read_sheets(path: Path, content: bytes) -> list[Grid]:
    from openpyxl import load_workbook

    try:
        check_expanded_size(content, MAX_MEGABYTES)
        values = load_workbook(io.BytesIO(content), data_only=True)
        formulas = load_workbook(io.BytesIO(content), read_only=True)
    except InputError as error:
        raise InputError(f"{path}: {error}.") from None
    except Exception as error:  # zipfile's and openpyxl's own
        raise InputError(f"{path}: not a readable Excel workbook.") from error
    return [
        Grid(sheet.title, partial(_iterate_sheet_rows, path, sheet, formulas[sheet.title]))
        for sheet in values.worksheets
        if sheet.sheet_state == "visible"
    ]


def _iterate_sheet_rows(path: Path, value_sheet: Worksheet, formula_sheet: Worksheet) -> Iterator[Row]:
    merged_cells = _map_merged_cells(value_sheet)
    formula_sheet.reset_dimensions()
    for number, formulas in enumerate(formula_sheet.iter_rows(values_only=True), 1):
        filled_columns = [column for column, formula in enumerate(formulas, 1) if formula is not None]
        _check_calculated(path, [value_sheet.cell(number, column) for column in filled_columns])
        width = len(formulas) if merged_cells else max(filled_columns, default=0)
        positions = ((number, column) for column in range(1, width + 1))
        yield number, [_format_cell(value_sheet.cell(*merged_cells.get(cell, cell))) for cell in positions]


def _map_merged_cells(sheet: Worksheet) -> dict[tuple[int, int], tuple[int, int]]:
    """Map each row of a merged range to the row and column of the cell that holds its value."""
    return {
        (row, cells.min_col): (cells.min_row, cells.min_col)
        for cells in sheet.merged_cells.ranges
        for row in range(cells.min_row, cells.max_row + 1)
    }


def _check_calculated(path: Path, filled_cells: list[Cell]) -> None:
    for cell in filled_cells:
        if cell.value is None and cell.data_type == "n":
            cause = f"the formula in {cell.coordinate} has no value yet. Open the workbook in Excel and save it"
            raise InputError(f"{path}, row {cell.row}: {cause}.")


def _format_cell(cell: Cell) -> str:
    """Keep the zeros that Excel shows, as in 007 and 1.10, and decode control characters such as _x000D_."""
    text = "" if cell.value is None else str(cell.value)
    if type(cell.value) in (int, float) and re.fullmatch(r"0+(\.0+)?", cell.number_format) and "e" not in text:
        integer, point, decimals = text.partition(".")
        integer_format, _, decimal_format = cell.number_format.partition(".")
        return integer.zfill(len(integer_format)) + point + (decimals and decimals.ljust(len(decimal_format), "0"))
    return re.sub("_x(00[01][0-9A-F]|FFF[EF])_", lambda code: chr(int(code[1], 16)), text)


def _iterate_delimited_rows(path: Path, text: str, separator: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, list(map(unescape_formula, cells))
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: a quotation mark opens a cell but does not close it ({error}). "
            "Put the whole cell in quotes and double those inside it, or save the table as .xlsx."
        ) from error
