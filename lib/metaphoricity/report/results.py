"""Compare results with the papers' figures, write tables, and aggregate the notebooks' records."""

import functools
import json
import math
from pathlib import Path
from typing import Any

import pandas as pd

from metaphoricity.io.spreadsheets import write_csv
from metaphoricity.report.layout import render_latex
from metaphoricity.report.notebooks import USER_NOTEBOOKS
from metaphoricity.utils.filesystem import CHECKOUT, write_text
from metaphoricity.utils.stats import Estimate

type ComparedValue = Estimate | float | str | None

REPORTS = CHECKOUT / "reports"
PUBLISHED = REPORTS / "tables"
PAPER_FIGURES = Path(__file__).parents[1] / "datasets" / "paper_figures.csv"
SAMPLE_NOTICE = "Sample data: invented to show how the notebooks work. No number here is a result."


@functools.cache
def _read_paper_figures() -> pd.DataFrame:
    return pd.read_csv(PAPER_FIGURES, index_col="figure", dtype=str, keep_default_na=False)


def get_paper_figure(figure: str) -> float | str:
    """Return the value that a paper reports for `figure`: a float if its row has a format, and otherwise text."""
    value = _read_paper_figures().at[figure, "value"]
    return float(value) if get_paper_format(figure) else value


def get_paper_format(figure: str) -> str:
    """Return the format specification with which a paper prints `figure`, or "" if it is not a number."""
    return _read_paper_figures().at[figure, "format"]


def compare_with_paper(
    paper_value: float | str,
    our_value: ComparedValue,
    format_spec: str,
    reason: str,
    substitute: bool = False,
    sample: bool = False,
) -> dict[str, str]:
    """Return a row of the comparison table: `paper`, `ours`, `verdict`, `agrees` and `reason`.

    The values agree if `paper_value` is inside our interval or, without an interval, if both format identically.
    `substitute` and `sample` state that `our_value` comes from substitute data or from the sample.
    """
    row = {"paper": _format_value(paper_value, format_spec), "ours": _format_value(our_value, format_spec)}
    if sample or not _is_comparable(paper_value, our_value):
        return row | {"verdict": "cannot be checked", "agrees": "", "reason": "Sample data." if sample else reason}
    agrees, outcome = _compare_values(paper_value, our_value, format_spec)
    verdict = "reproduced" if agrees else "differs"
    return row | {
        "verdict": "tested with substitute data" if substitute else verdict,
        "agrees": "yes" if agrees else "no",
        "reason": f"{outcome} {reason}".strip(),
    }


def _is_missing(value: ComparedValue) -> bool:
    point_value = value.value if isinstance(value, Estimate) else value
    return point_value is None or (isinstance(point_value, float) and math.isnan(point_value))


def _is_comparable(paper_value: float | str, our_value: ComparedValue) -> bool:
    return isinstance(our_value, str) or not (_is_missing(our_value) or isinstance(paper_value, str))


def _format_value(value: ComparedValue, format_spec: str) -> str:
    if _is_missing(value):
        return ""
    return value if isinstance(value, str) else format(value, format_spec)


def _compare_values(paper_value: float | str, our_value: ComparedValue, format_spec: str) -> tuple[bool, str]:
    """Return whether the values agree, and a sentence that says so."""
    if isinstance(our_value, Estimate) and not isinstance(paper_value, str) and not math.isnan(our_value.low):
        agrees = not our_value.excludes(paper_value)
        return agrees, f"The paper's value is {'inside' if agrees else 'outside'} our interval."
    agrees = _format_value(paper_value, format_spec) == _format_value(our_value, format_spec)
    return agrees, "The same." if agrees else "Not the same."


def format_comparisons(comparisons: pd.DataFrame) -> pd.DataFrame:
    """Return the columns to display, appending to each verdict from substitute data whether the values agree."""
    suffixes = comparisons["agrees"].map({"yes": ": the values agree", "no": ": the values differ"})
    suffixes = suffixes.where(comparisons["verdict"] == "tested with substitute data", "")
    return comparisons.assign(verdict=comparisons["verdict"] + suffixes)[["verdict", "paper", "ours", "reason"]]


def read_published_headlines() -> pd.DataFrame:
    """Return `value`, `low` and `high` of the last published run, indexed by headline name."""
    return pd.read_csv(PUBLISHED / "headline.csv", index_col="name")


def write_table(table: pd.DataFrame, stem: Path, title: str, cells: pd.DataFrame) -> None:
    """Write `table` to `stem`.csv, and its formatted `cells`, unless they have no rows, to `stem`.tex."""
    write_csv(table, stem.with_suffix(".csv"), float_format="%.6g")
    if len(cells):
        write_text(stem.with_suffix(".tex"), render_latex(cells, title))


def collect_results(run_directory: Path, notebooks: list[str]) -> None:
    """Aggregate the `results.json` of `notebooks` into four CSV files in `run_directory`/tables."""
    paths = {notebook: run_directory / notebook / "results.json" for notebook in notebooks}
    records = {notebook: json.loads(path.read_bytes()) for notebook, path in paths.items() if path.exists()}
    is_sample = any(record["parameters"]["sample"] for record in records.values())
    for name, table in _aggregate_records(records).items():
        output_table = table.assign(data="sample") if is_sample else table
        write_csv(output_table, run_directory / "tables" / f"{name}.csv", float_format="%.4g")


def _aggregate_records(records: dict[str, dict[str, Any]]) -> dict[str, pd.DataFrame]:
    def list_entries(kind: str) -> list[tuple[str, str, Any]]:
        return [(notebook, name, value) for notebook in records for name, value in records[notebook][kind].items()]

    headlines = [(name, *values) for _, name, values in list_entries("headlines")]
    comparisons = [{"notebook": notebook, "figure": name} | row for notebook, name, row in list_entries("comparisons")]
    findings = [entry for entry in list_entries("findings") if entry[0] not in USER_NOTEBOOKS]
    versions = {(kind, *entry[1:]) for kind in ("data", "models", "packages") for entry in list_entries(kind)}
    return {
        "headline": pd.DataFrame(headlines, columns=["name", "value", "low", "high"]),
        "paper_comparison": pd.DataFrame(comparisons),
        "findings": pd.DataFrame(findings, columns=["notebook", "topic", "finding"]),
        "provenance": pd.DataFrame(sorted(versions), columns=["kind", "name", "version"]),
    }
