"""The colours, plot theme and number formats that all figures and tables share."""

import re
from collections.abc import Mapping

import pandas as pd

from metaphoricity.utils.stats import Estimate

# The Okabe-Ito palette, which is distinguishable under colour blindness.
SIDE_COLOURS = {"metaphorical": "#D55E00", "literal": "#0072B2"}
BAND_COLOURS = {"low": "#56B4E9", "middle": "#009E73", "high": "#CC79A7"}
SERIES_COLOURS = ["#333333", "#009E73", "#CC79A7", "#E69F00", "#56B4E9"]

_HEADINGS = {"auc": "AUC", "rho": "ρ", "f1": "F1", "pom": "POM", "holm": "p, corrected", "partial": "partial ρ"}
_MATPLOTLIB_SETTINGS = {
    "figure.figsize": (7.5, 4),
    "figure.autolayout": True,
    "savefig.dpi": 110,
    "pdf.fonttype": 42,  # journals reject the default Type 3 fonts
    "text.parse_math": False,  # $x$ in a user's text is not mathtext
    "axes.spines.top": False,
    "axes.spines.right": False,
    "grid.color": "#e6e6e6",
}
_PANDAS_OPTIONS = {
    "display.max_colwidth": None,
    "display.max_rows": 120,
    "display.precision": 3,
    "display.html.use_mathjax": False,
}


def apply_style() -> None:
    """Set the global seaborn theme and pandas display options."""
    import seaborn as sns

    sns.set_theme(style="whitegrid", palette=SERIES_COLOURS, font_scale=0.9, rc=_MATPLOTLIB_SETTINGS)
    pd.set_option(_PANDAS_OPTIONS)


def format_columns(table: pd.DataFrame, formats: Mapping[str, str]) -> pd.DataFrame:
    """Return the columns named in `formats` as strings, under display headings.

    `formats` maps a column name to a format spec. A column with `_low` and `_high` bounds includes its interval.
    """
    columns = {_format_heading(name): _format_column(table, name, spec) for name, spec in formats.items()}
    return pd.DataFrame(columns, index=table.index)


def _format_heading(name: str) -> str:
    return " ".join(_HEADINGS.get(word, word) for word in name.split("_"))


def _format_column(table: pd.DataFrame, name: str, spec: str) -> list[str]:
    values = table[name]
    if f"{name}_low" in table:
        values = [Estimate.from_columns(row, name) for _, row in table.iterrows()]
    cells = [
        "–" if is_missing else _format_cell(value, spec)
        for value, is_missing in zip(values, table[name].isna(), strict=True)
    ]
    if name.rpartition("_")[2] in ("p", "holm"):  # a p-value that rounds to 0.000 is shown as <0.001
        return [re.sub(r"^(0\.0*)0$", r"<\g<1>1", cell) for cell in cells]
    return cells


def _format_cell(value: object, spec: str) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else format(value, spec).replace("-", "−")
