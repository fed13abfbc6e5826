"""Format a table's cells as text, render them as HTML or LaTeX without truncation, and fill page templates."""

import functools
import html
import re
from collections.abc import Mapping
from pathlib import Path
from textwrap import wrap

import jinja2
import numpy as np
import pandas as pd

TEMPLATES = Path(__file__).with_name("templates")

# Widths are in characters. On a medium that a table exceeds, the style sheet displays each row as a list.
_MEDIUM_WIDTHS = {"phones": 44, "paper": 105}
_LATEX_LINE_WIDTH = 80  # at \footnotesize, within LaTeX's default A4 margins
_MAX_WORD_WIDTH = 30
_MAX_UNBROKEN_LATEX_WIDTH = 24
_MAX_SHORT_CELL_WIDTH = 30
_CELL_PADDING = 2

_NONBREAKING_SPACE = "\ue000"  # a private-use placeholder, because `str.split` splits on U+00A0
_SPACE_IN_INTERVAL = re.compile(r"(?<=[\d%],) (?=[−+]?[\d.,]+%?\])")
_SYMBOLS = "≤≥≈αβγδΔηθκλμπρστφχω"
_SYMBOL_NAMES = "leq geq approx alpha beta gamma delta Delta eta theta kappa lambda mu pi rho sigma tau phi chi omega"
_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "]": "{]}"}
    | {_NONBREAKING_SPACE: "~", "<": "$<$", ">": "$>$", "|": "$|$", "−": "$-$", "±": r"$\pm$"}
    | {symbol: f"$\\{name}$" for symbol, name in zip(_SYMBOLS, _SYMBOL_NAMES.split(), strict=True)}
)


def has_default_index(table: pd.DataFrame) -> bool:
    """Return whether the index is unnamed and integer, and so holds only row numbers."""
    return table.index.names == [None] and table.index.dtype.kind == "i"


def format_cells(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` as strings, with a non-default index as the first columns and floats to three decimals."""
    if not has_default_index(table):
        # An unnamed level gets a unique name of spaces, which is stripped below.
        table = table.reset_index(names=[name or " " * length for length, name in enumerate(table.index.names, 1)])
    columns = {index: _format_column(column) for index, (_, column) in enumerate(table.items())}
    return pd.DataFrame(columns, dtype=object).set_axis([_format_heading(name) for name in table.columns], axis=1)


def _format_heading(name: object) -> str:
    levels = name if isinstance(name, tuple) else (name,)
    return " ".join(filter(None, map(str, levels))).strip()


def _format_column(column: pd.Series) -> list[str]:
    values = column.astype(object).where(column.notna(), "").tolist()
    is_integral = all(value.is_integer() for value in values if isinstance(value, float))
    return [_format_cell(value, ",.0f" if is_integral else ".3f") for value in values]


def _format_cell(value: object, float_format: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return format(value, float_format).replace("-", "−") if isinstance(value, float) else str(value)


def _compute_column_widths(cells: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
    """Return each column's minimum width (its longest word) and maximum width (its longest cell), with padding."""
    word_widths, cell_widths = [], []
    for heading, column in cells.items():
        word_widths.append(max(map(len, " ".join([heading, *column]).split()), default=1))
        cell_widths.append(max(map(len, column), default=1))
    min_widths, max_widths = np.minimum(word_widths, _MAX_WORD_WIDTH), np.maximum(word_widths, cell_widths)
    return min_widths + _CELL_PADDING, max_widths + _CELL_PADDING


def render_html(cells: pd.DataFrame) -> str:
    """Return the result of `format_cells` as an HTML table, with a `long-for-*` class for each medium it exceeds."""
    min_widths, _ = _compute_column_widths(cells)
    classes = [f"long-for-{medium}" for medium, width in _MEDIUM_WIDTHS.items() if min_widths.sum() > width]
    labels = [html.escape(heading) for heading in cells.columns]
    header = "".join(f"<th>{label}</th>" for label in labels)
    rows = ["".join(map(_render_html_cell, labels, row, strict=True)) for row in cells.to_numpy()]
    body = "\n".join(f"<tr>{row}</tr>" for row in rows)
    class_names = " ".join(["dataframe", *classes])
    return f'<table class="{class_names}"><thead><tr>{header}</tr></thead><tbody>\n{body}</tbody></table>'


def _render_html_cell(label: str, text: str) -> str:
    class_attribute = ' class="prose"' if len(text) > _MAX_SHORT_CELL_WIDTH else ""
    return f'<td data-label="{label}"{class_attribute}>{html.escape(text)}</td>'


def render_latex(cells: pd.DataFrame, title: str) -> str:
    """Return the result of `format_cells` as LaTeX. Columns that exceed the line continue in further tables."""
    cells = cells.map(lambda cell: _SPACE_IN_INTERVAL.sub(_NONBREAKING_SPACE, cell))
    min_widths, max_widths = _compute_column_widths(cells)
    key_columns = [0, 1] if cells.iloc[:, 0].duplicated().any() and len(cells.columns) > 2 else [0]
    latex = "% Needs \\usepackage{array,booktabs,longtable}\n"
    for index, columns in enumerate(_partition_columns(min_widths, key_columns)):
        caption = f"{title} (continued)" if index else title
        latex += _render_longtable(cells.iloc[:, columns], min_widths[columns], max_widths[columns], caption)
    return latex


def _partition_columns(min_widths: np.ndarray, key_columns: list[int]) -> list[list[int]]:
    """Split the column indices into groups that fit the line, each starting with `key_columns`."""
    groups = [list(key_columns)]
    for column in range(len(key_columns), len(min_widths)):
        if groups[-1] != key_columns and min_widths[[*groups[-1], column]].sum() > _LATEX_LINE_WIDTH:
            groups.append(list(key_columns))
        groups[-1].append(column)
    return groups


def _render_longtable(cells: pd.DataFrame, min_widths: np.ndarray, max_widths: np.ndarray, caption: str) -> str:
    extra_widths = max_widths - min_widths
    stretch = np.clip((_LATEX_LINE_WIDTH - min_widths.sum()) / max(1, extra_widths.sum()), 0, 1)
    line_fractions = (min_widths + stretch * extra_widths) / max(_LATEX_LINE_WIDTH, min_widths.sum())
    column_spec = "".join(
        rf">{{\raggedright\arraybackslash}}p{{\dimexpr{fraction - 0.001:.3f}\linewidth-2\tabcolsep}}"
        for fraction in line_fractions
    )
    headings, *rows = (" & ".join(map(_escape_latex, row)) + r" \\" for row in [cells.columns, *cells.to_numpy()])
    header = [r"\toprule", headings, r"\midrule"]
    lines = [r"{\footnotesize\setlength{\tabcolsep}{2pt}", rf"\begin{{longtable}}{{{column_spec}}}"]
    lines += [rf"\caption{{{_escape_latex(caption)}}} \\", *header, r"\endfirsthead", *header, r"\endhead"]
    return "\n".join([*lines, *rows, r"\bottomrule", r"\end{longtable}}", ""])


def _escape_latex(text: str) -> str:
    """Escape `text`, allowing a line break every four characters in a long word such as a hash."""
    words = []
    for word in text.split():
        chunks = wrap(word, 4) if len(word) > _MAX_UNBROKEN_LATEX_WIDTH else [word]
        words.append(r"\allowbreak{}".join(chunk.translate(_LATEX_ESCAPES) for chunk in chunks))
    return " ".join(words)


def fill_template(name: str, page: Mapping[str, object]) -> str:
    """Render the template `name` in `TEMPLATES` with the variable `page`, escaping HTML."""
    return _create_environment().get_template(name).render(page=page)


@functools.cache
def _create_environment() -> jinja2.Environment:
    return jinja2.Environment(loader=jinja2.FileSystemLoader(TEMPLATES), autoescape=True)
