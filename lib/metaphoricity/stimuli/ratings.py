"""The user's own numeric columns for each condition, such as a familiarity rating."""

import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import product

import pandas as pd

from metaphoricity.io.tables import Table, explain_non_number
from metaphoricity.stimuli.sentence_pairs import CONDITIONS, OFFSET_COLUMNS, SIDES

_RESERVED_NAME = "|".join(["id|item|target|verb|argument|relation|notes|vote_share", *OFFSET_COLUMNS])
_DESIGN_NAME = r"(item_|stimulus_)?(list|trial|order|block|version|trigger|id)(_?(no|nr|number|code))?"


def add_standard_condition_columns(items: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """Copy columns such as `ease_a` to `ease_metaphorical`, where `labels` maps the user's condition `a` to ours."""
    standard_pairs = _pair_condition_columns(items.columns)
    for name, pair in _pair_condition_columns(items.columns, labels).items():
        if name not in standard_pairs and not re.fullmatch(_RESERVED_NAME, name):
            items = items.assign(**{f"{name}_{side}": items[column] for side, column in zip(SIDES, pair, strict=True)})
    return items


def extract_ratings(items: pd.DataFrame, reserved_names: Collection[str]) -> pd.DataFrame:
    """Return the ratings, with a row for each item and condition. A name in `reserved_names` gets the suffix `_own`.

    A mostly numeric column with an invalid cell is omitted, with a warning.
    """
    ratings, ids = {}, items["id"].to_numpy().repeat(2)
    for name, pair in _find_rating_columns(items).items():
        table = Table(pd.DataFrame({"id": ids, "value": items[pair].to_numpy().ravel()}), ["value"])
        numbers, is_invalid = table.parse_numbers("value")
        numeric_count = table.cells["value"].str.contains(r"^\W*\d").sum()
        if numbers.count() and not is_invalid.any():
            ratings[f"{name}_own" if name in reserved_names else name] = numbers
        elif is_invalid.any() and numeric_count > is_invalid.sum() / 2:
            item_id, cell = table.cells[is_invalid].iloc[0]
            reason = explain_non_number(cell)
            warnings.warn(f"{name} is not measured: item {item_id}'s {cell!r} {reason}.", stacklevel=3)
    return pd.DataFrame(ratings, range(len(ids)))


def list_unpaired_numeric_columns(items: pd.DataFrame) -> list[str]:
    """Return the names of the user's numeric columns that `extract_ratings` does not compare between conditions."""
    ratings = [items[column] for pair in _find_rating_columns(items).values() for column in pair]
    stems = {column: name for name, pair in _pair_condition_columns(items.columns).items() for column in pair}
    names = [
        stems.get(column, column)
        for column in items
        if not any(map(items[column].equals, ratings)) and _is_mostly_numeric(items[column])
    ]
    return [name for name in dict.fromkeys(names) if not re.fullmatch(_RESERVED_NAME, name)]


def _is_mostly_numeric(column: pd.Series) -> bool:
    return column.astype("str").str.fullmatch(r"[-−]?\d[\d.,]*%?").mean() > 0.5


def _find_rating_columns(items: pd.DataFrame) -> dict[str, list[str]]:
    pairs = _pair_condition_columns(items.columns).items()
    return {name: pair for name, pair in pairs if not re.fullmatch(f"{_RESERVED_NAME}|{_DESIGN_NAME}", name)}


def _pair_condition_columns(columns: Iterable[str], labels: Mapping[str, str] = CONDITIONS) -> dict[str, list[str]]:
    """Return pairs of columns that differ only in a condition label: `{"ease_m": ["met_ease_m", "lit_ease_m"]}`."""
    positions = {column: index for index, column in enumerate(columns)}
    columns_by_stem: dict[str, dict[str, str]] = defaultdict(dict)
    for label, column in product(sorted(labels, key=len, reverse=True), positions):
        for stem in _remove_label(column, label):
            columns_by_stem[stem].setdefault(labels[label], column)
    pairs: dict[str, list[str]] = {}
    paired_columns: set[str] = set()
    for stem, by_side in columns_by_stem.items():
        if stem and len(by_side) == 2 and paired_columns.isdisjoint(by_side.values()):
            pairs[stem] = [by_side[side] for side in SIDES]
            paired_columns.update(by_side.values())
    return dict(sorted(pairs.items(), key=lambda entry: min(positions[column] for column in entry[1])))


def _remove_label(column: str, label: str) -> Iterator[str]:
    """Yield `column` without each occurrence of `label`. One of 3 or more letters needs no separator at either end."""
    escaped = re.escape(label)
    pattern = rf"(?<![^\W_]){escaped}(?![^\W_])"
    if len(label) > 2:
        pattern += f"|^{escaped}|{escaped}$"
    for match in re.finditer(pattern, column):
        parts = column[: match.start()].rstrip("_.:(["), column[match.end() :].lstrip("_.:)]")
        yield "_".join(filter(None, parts))
