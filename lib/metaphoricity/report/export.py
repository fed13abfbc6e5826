"""Export the results of a user notebook: the input table with computed columns, as CSV, Excel and HTML."""

import base64
import re
from itertools import dropwhile
from typing import NamedTuple

import pandas as pd

from metaphoricity.api import PREDICTORS
from metaphoricity.io.spreadsheets import convert_numeric_columns, write_csv, write_workbook
from metaphoricity.report.layout import fill_template, format_cells, render_html
from metaphoricity.report.results import write_table
from metaphoricity.report.run import Run
from metaphoricity.report.style import format_columns
from metaphoricity.utils.filesystem import write_text

MAX_PAGE_ROWS = 1000
_CSV_ENCODING = "utf-8-sig"  # without a byte order mark, Excel assumes a legacy code page
_FIRST_SCORE_COLUMN = "verb_metaphorical_used"
_SCORE_COLUMN = re.compile(rf"(.+_used|({'|'.join(PREDICTORS)})_.+|matched|notes)(_computed)*(?<!_earlier)")


class _Summary(NamedTuple):
    """A summary table's section of the results page."""

    anchor: str
    title: str
    caption: str
    html: str
    url_stem: str


def rename_earlier_scores(user_table: pd.DataFrame) -> dict[str, str]:
    """Map each column that an earlier run of notebook 30 added to an unused name that ends in `_earlier`."""
    names = list(user_table.columns)
    new_names = {}
    for name in filter(_SCORE_COLUMN.fullmatch, dropwhile(lambda name: name != _FIRST_SCORE_COLUMN, names)):
        new_names[name] = name
        while new_names[name] in names:
            new_names[name] += "_earlier"
        if name.startswith("notes"):  # the last computed column; any later one is the user's
            break
    return new_names


def append_columns(user_table: pd.DataFrame, computed_table: pd.DataFrame) -> pd.DataFrame:
    """Concatenate the tables' columns, adding `_computed` to a name in `computed_table` that the user has used."""
    user_names = {"_".join(name.lower().split()) for name in user_table.columns}
    computed_names = []
    for name in computed_table.columns:
        while name in user_names:
            name += "_computed"
        computed_names.append(name)
    return pd.concat([user_table, computed_table.set_axis(computed_names, axis=1).reset_index(drop=True)], axis=1)


def export_results(
    run: Run,
    name: str,
    title: str,
    computed_table: pd.DataFrame,
    user_table: pd.DataFrame | None = None,
    links: dict[str, str] | None = None,
    leading: pd.DataFrame | None = None,
    sheets: dict[str, pd.DataFrame] | None = None,
    captions: dict[str, str] | None = None,
    **summaries: pd.DataFrame,
) -> None:
    """Write `name`.csv, `name`.xlsx and `name`.html to `run.folder`. The last two include summaries and provenance.

    Parameters
    ----------
    run : Run
        Supplies the findings, figures and provenance.
    name, title : str
        The files' stem, and the page's title.
    computed_table, user_table : DataFrame
        The results, and the user's input with the same rows, whose columns come first.
    links : dict, optional
        Link labels for the page, keyed by relative URL.
    leading : DataFrame, optional
        A digest of the results, displayed at the top of the page. The full table is then collapsed.
    sheets : dict of DataFrame, optional
        Tables too long for the page. Each becomes a worksheet and `name`_`key`.csv.
    captions : dict, optional
        Captions, keyed by summary name.
    **summaries : DataFrame
        Tables for the page and the workbook. Empty ones are skipped.
    """
    user_table = pd.DataFrame() if user_table is None else user_table
    computed_table = run.label_sample_data(computed_table)
    sheets = {key: run.label_sample_data(sheet) for key, sheet in (sheets or {}).items()}
    summaries = _prepare_summaries(summaries)
    provenance = _tabulate_provenance(run)
    table = append_columns(user_table, computed_table)

    csv_tables = {f"{name}.csv": table} | {f"{name}_{key}.csv": sheet for key, sheet in sheets.items()}
    for file_name, csv_table in csv_tables.items():
        write_csv(csv_table, run.folder / file_name, encoding=_CSV_ENCODING)
    numeric_table = append_columns(convert_numeric_columns(user_table), computed_table)
    worksheets = {"results": numeric_table, **sheets, **summaries, "provenance": provenance}
    write_workbook(worksheets, run.folder / f"{name}.xlsx")

    page: dict[str, object] = {
        "title": title,
        "links": links,
        "summaries": _write_summaries(run, name, summaries, captions or {}),
        "files": [*csv_tables, f"{name}.xlsx"],
        "provenance": render_html(provenance),
    }
    _write_page(run, name, page, table, leading)


def _prepare_summaries(summaries: dict[str, pd.DataFrame]) -> dict[str, pd.DataFrame]:
    """Drop empty tables, and move a named index into the columns."""
    return {key: table.reset_index(drop=not any(table.index.names)) for key, table in summaries.items() if len(table)}


def _tabulate_provenance(run: Run) -> pd.DataFrame:
    rows = [
        (kind, name, str(value))
        for kind in ("parameters", "files", "data", "models", "packages")
        for name, value in run.results[kind].items()
    ]
    return pd.DataFrame([*rows, ("code", "metaphoricity", run.results["code"])], columns=["kind", "name", "value"])


def _write_summaries(
    run: Run, name: str, summaries: dict[str, pd.DataFrame], captions: dict[str, str]
) -> list[_Summary]:
    """Write each summary as CSV and LaTeX, and return its section of the page."""
    sections = []
    for key, table in summaries.items():
        formats = {column: _select_format(table[column]) for column in table if not column.endswith(("_low", "_high"))}
        cells = format_cells(format_columns(table.head(MAX_PAGE_ROWS), formats))
        title, caption = key.replace("_", " ").capitalize(), captions.get(key, "")
        url_stem = f"summaries/{name}_{key}"
        write_table(table, run.folder / url_stem, caption or title, cells)
        sections.append(_Summary(key, title, caption, render_html(cells), url_stem))
    return sections


def _select_format(column: pd.Series) -> str:
    if column.dtype.kind != "f":
        return ""
    return ".3f" if str(column.name).endswith("_p") else ".2f"


def _write_page(
    run: Run, name: str, page: dict[str, object], table: pd.DataFrame, leading: pd.DataFrame | None
) -> None:
    """Complete the template variables in `page` with the results and the run's findings, and write `name`.html."""
    main_table = table if leading is None else leading
    page = page | {
        "notice": run.notice,
        "findings": run.results["findings"].values(),
        "figures": [(key, base64.b64encode(png).decode(), caption) for key, (png, caption) in run.figures.items()],
        "main_table": render_html(format_cells(main_table.head(MAX_PAGE_ROWS))),
        "collapsed_table": "" if leading is None else render_html(format_cells(table.head(MAX_PAGE_ROWS))),
        "row_count": f"{min(len(main_table), MAX_PAGE_ROWS):,} of {len(main_table):,} rows",
    }
    write_text(run.folder / f"{name}.html", fill_template("results.html.j2", page))
