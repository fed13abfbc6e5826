"""The steps of notebook 30, from its parameters to its result tables.

`measured` is always a result of `mp.measure`, and `labels` a result of `make_labels`.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from metaphoricity.choice.predictions import join_notes
from metaphoricity.io.tables import Table, normalize_heading
from metaphoricity.norming import balance, matching
from metaphoricity.norming.measures import MEASURES, TARGET_COLUMNS
from metaphoricity.stimuli.expressions import add_expressions
from metaphoricity.stimuli.items import LEMMAS
from metaphoricity.stimuli.ratings import list_unpaired_numeric_columns
from metaphoricity.stimuli.sentence_pairs import SIDES, PairedItems
from metaphoricity.utils.errors import InputError, check_choice

MAX_NORM_ROWS = 1000  # sentences on the page
_DEFAULT_MATCH_ON = ["zipf", "letters"]
_MAX_SENTENCE_LENGTH = 300  # characters on the page


def select_measures(measures: list[str], match_on: list[str], match_size: int) -> tuple[list[str], list[str]]:
    """Return the measures to compute and those to match on.

    If `measures` is empty and the matching parameters have their defaults, nothing is measured or matched.
    """
    if match_size < 0:
        raise InputError(f"`match_size` must be 0 or more, got {match_size}.")
    if not measures and not match_size and match_on == _DEFAULT_MATCH_ON:
        return [], []
    match_names = list(dict.fromkeys(map(normalize_heading, match_on)))
    if measures == ["all"]:
        return list(MEASURES), match_names
    return [*measures, *(name for name in match_names if name in MEASURES)], match_names


def list_unused_rows(table: Table, causes: pd.Series) -> pd.DataFrame:
    """Return the `row` number, `cause` and start of the `text` of each row that has a cause in `causes`."""
    texts = table.cells.filter(regex="^(sentence|sentence_1|text|metaphorical)$").iloc[:, 0].str[:80]
    return pd.DataFrame({"row": table.rows, "cause": causes, "text": texts})[causes != ""]


def list_uncompared_columns(items: pd.DataFrame, table: Table) -> list[str]:
    """Return the user's headings of the numeric columns that are no rating of each condition."""
    headings = _get_headings(table)
    return [headings.get(name, name) for name in list_unpaired_numeric_columns(items)]


def make_labels(measured: pd.DataFrame, table: Table) -> dict[str, str]:
    """Return a label for each measure in `measured`. The user's own ratings keep their headings in `table`."""
    labels = _get_headings(table) | MEASURES
    return {name: labels.get(name, name.replace("_", " ").capitalize()) for name in _list_measures(measured)}


def _get_headings(table: Table) -> dict[str, str]:
    return {normalize_heading(heading): heading for heading in table.get_original()}


def _list_measures(measured: pd.DataFrame) -> list[str]:
    return list(measured.columns.drop([*TARGET_COLUMNS, "notes"]))


def compute_coverage(measured: pd.DataFrame, labels: Mapping[str, str]) -> pd.DataFrame:
    """Return the share of each condition's sentences that have each measure."""
    shares = measured[list(labels)].notna().groupby(measured["condition"]).mean().T.reindex(columns=SIDES)
    return shares.rename(index=labels).rename_axis(index="measure", columns=None)


class Comparison:
    """The two conditions' measures by item id, on the scale on which they are matched and compared."""

    def __init__(self, measured: pd.DataFrame, labels: Mapping[str, str], match_on: list[str], bound: float) -> None:
        """`bound` is the largest difference, in pooled standard deviations, that counts as equivalent."""
        for name in match_on:
            check_choice("measure to match on", name, labels)
        self.measured, self.match_on, self.bound = measured, match_on, bound
        self.labels = {name: f"{label} (log)" if name == "argument_count" else label for name, label in labels.items()}
        self.metaphorical, self.literal = (
            matching.rescale_counts(_select_side(measured, side)[list(labels)]) for side in SIDES
        )
        self.pooled_sd = matching.compute_pooled_sd(self.metaphorical, self.literal)
        self.differences = matching.compute_standardized_differences(self.metaphorical, self.literal)[match_on]

    def compute_balance(self, ids: pd.Index) -> pd.DataFrame:
        """Return `compare_conditions` for these items, by measure name, in the pooled SDs of all items."""
        return balance.compare_conditions(self.metaphorical.loc[ids], self.literal.loc[ids], self.pooled_sd, self.bound)


def _select_side(measured: pd.DataFrame, side: str) -> pd.DataFrame:
    return measured[measured["condition"] == side].set_index("id")


class Match(NamedTuple):
    ids: pd.Index  # of the items that are kept
    finding: str  # empty if there is nothing to match on


def match_items(comparison: Comparison, match_size: int, description: str) -> Match:
    """Keep `match_size` items, or with 0, half of those that can be matched. `description` lists the measures."""
    differences, no_ids = comparison.differences, pd.Index([])
    if not comparison.match_on:
        return Match(no_ids, "")
    size = match_size or len(differences.dropna()) // 2
    if not match_size and size > 1 and not differences.any(axis=None):
        finding = f"Every item is kept, since no choice of items would change the balance of: {description}."
        return Match(differences.index, finding)
    if not match_size and (size < 2 or len(differences) > matching.MAX_ITEMS):
        finding = f"Nothing is matched, since that takes from 4 to {matching.MAX_ITEMS:,} items that have"
        return Match(no_ids, f"{finding}: {description}.")
    ids = pd.Index(matching.match(comparison.measured, comparison.match_on, size)["id"].unique())
    return Match(ids, _describe_match(comparison, ids, description))


def _describe_match(comparison: Comparison, ids: pd.Index, description: str) -> str:
    """The match has failed if the kept items' means differ by more than the bound on a measure that is matched on."""
    table = comparison.compute_balance(ids).loc[comparison.match_on]
    failed = table[table["difference"].abs() > comparison.bound * comparison.pooled_sd[table.index].fillna(0)]
    counts = f"{len(ids):,} of {len(comparison.differences):,} items"
    if failed.empty:
        return f"{counts} are kept, matched on: {description}."
    details = "; ".join(
        f"{comparison.labels[name]}, d = {balance.format_effect_size(d) or 'undefined'}"
        for name, d in failed["d"].items()
    )
    return (
        f"The match failed. In the best-matched {counts}, which are marked as matched, the conditions still differ "
        f"by more than {comparison.bound} standard deviations in: {details}. "
        "Lower match_size, match on fewer measures, or reword the items that spoil the balance."
    )


def compute_balances(comparison: Comparison, matched_ids: pd.Index) -> dict[str, pd.DataFrame]:
    """Return the balance of "all items" and of any "matched items", by measure label. Empty with no measures."""
    subsets = {"all items": comparison.metaphorical.index, "matched items": matched_ids} if comparison.labels else {}
    return {
        name: comparison.compute_balance(ids).rename(index=comparison.labels)
        for name, ids in subsets.items()
        if len(ids)
    }


def format_balance_caption(subset: str, comparison: Comparison, matched_ids: pd.Index) -> str:
    """Return the caption of the table under the key `subset` of `compute_balances`."""
    item_count = len(comparison.differences)
    size, qualifier = (item_count, "") if subset == "all items" else (len(matched_ids), ", before matching")
    return (
        f"The two conditions of {subset} (n = {size:,}): means (SDs) and paired differences [95% interval]. "
        f"d is in pooled SDs of all {item_count:,} items{qualifier}. "
        f"Equivalence: two one-sided t-tests that d lies within ±{comparison.bound}."
    )


def list_unbalanced_items(comparison: Comparison) -> pd.DataFrame:
    """Return the target words of the ten items that most unbalance the measures that are matched on."""
    words = comparison.measured.pivot(index="id", columns="condition", values="word")[list(SIDES)]
    ranking = balance.rank_items_by_imbalance(comparison.differences).head(10)
    return words.join(ranking, how="right").rename_axis(columns=None)


def count_choices(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return how often each predictor of `stack_predictions` chooses each condition, or neither."""
    counts = pd.crosstab(predictions["predictor"], predictions["choice"].fillna("no choice"))
    counts = counts.reindex(predictions["predictor"].unique(), columns=[*SIDES, "no choice"], fill_value=0)
    return counts.rename_axis(index="predictor", columns=None)


def collect_item_results(
    items: pd.DataFrame, measured: pd.DataFrame, scores: Mapping[str, pd.DataFrame], matched_ids: pd.Index
) -> pd.DataFrame:
    """Return the result columns by item id. `scores` has each predictor's result of `mp.predict`."""
    expressions = add_expressions(items)
    results = expressions[LEMMAS].add_suffix("_used")
    for name, table in scores.items():
        results = results.join(table.drop(columns=["id", "predictor", "notes"]).add_prefix(f"{name}_"))
    tables = [expressions, *scores.values(), *(_select_side(measured, side) for side in SIDES)]
    notes = join_notes(*(table["notes"] for table in tables))
    return results.assign(matched=items["id"].isin(matched_ids), notes=notes).set_axis(items["id"])


def summarize_scores(items: pd.DataFrame, results: pd.DataFrame) -> pd.DataFrame:
    """Return each item's candidates, its score under each predictor's name, `matched` and `notes`."""
    scores = results.filter(regex="_score$").rename(columns=lambda name: name.removesuffix("_score"))
    return items.set_index("id")[list(SIDES)].join(scores).join(results[["matched", "notes"]])


def summarize_items(measured: pd.DataFrame, results: pd.DataFrame, match_on: Sequence[str]) -> pd.DataFrame:
    """Return the page's first table: each item's target words, matching measures, sentence, notes and scores."""
    sides = {side: _select_side(measured, side) for side in SIDES}
    norms = pd.DataFrame({f"{side} {name}": sides[side][name] for name in ["word", *match_on] for side in SIDES})
    sentences = sides["metaphorical"]["sentence"].str[-_MAX_SENTENCE_LENGTH:]
    return pd.concat([norms, results["matched"], sentences, results["notes"], results.filter(regex="_score$")], axis=1)


def summarize_norms(measured: pd.DataFrame) -> pd.DataFrame:
    """Return every measure of the first sentences, or no rows if there is no measure. Headings have spaces, to wrap."""
    if not (names := _list_measures(measured)):
        return pd.DataFrame()
    norms = measured[["id", "condition", "word", "argument", *names]].head(MAX_NORM_ROWS)
    return norms.rename(columns=lambda name: name.replace("_", " "))


def expand_to_rows(results: pd.DataFrame, stimuli: PairedItems) -> pd.DataFrame:
    """Return the item results for each row of the user's table. An unused row has only its cause, in `notes`."""
    rows = results.reindex(stimuli.item_ids).reset_index(drop=True)
    return rows.assign(notes=rows["notes"].fillna("not used: " + stimuli.causes))
