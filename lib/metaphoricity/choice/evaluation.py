"""Evaluation of predictions against the writers' and the annotators' choices, with a bootstrap over pairs."""

import numpy as np
import pandas as pd

from metaphoricity.choice.predictions import make_choices
from metaphoricity.io.tables import Table
from metaphoricity.stimuli.expressions import add_pairs
from metaphoricity.stimuli.items import GOLDS, check_items
from metaphoricity.stimuli.sentence_pairs import CONDITIONS
from metaphoricity.utils.errors import InputError
from metaphoricity.utils.stats import Estimate, bootstrap_mean, compute_auc, score_classification


def evaluate(predictions: pd.DataFrame, items: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Score each predictor against the writers' and the annotators' choices.

    Parameters
    ----------
    predictions : pandas.DataFrame
        The result of `predict`, or several concatenated. It needs the columns `id`, `predictor`, and `score` or
        `choice`. Without `choice`, a positive score chooses the metaphor and a negative one the literal candidate.
    items : pandas.DataFrame
        The items, with a gold label in `original` (the writer's choice), `human` (the annotators') or both.
        Without a `pair` column, the pairs are derived from the candidates.
    seed : int, default 0
        Seed of the bootstrap, which resamples whole pairs.

    Returns
    -------
    pandas.DataFrame
        A row for each `predictor` and `gold`, over the items that have that gold label:

        - `items`: the number of items with a choice.
        - `no_choice`: the number without one, including those absent from `predictions`.
        - `accuracy`, `balanced`: accuracy and balanced accuracy of the choices.
        - `majority`: the accuracy of the majority baseline on the same items.
        - `metaphor_share`: the share of choices that are metaphorical.
        - `auc`: the mean AUC of `score` within pairs, over the pairs in which both labels occur.

        `accuracy`, `balanced`, `metaphor_share` and `auc` have 95% bounds in `<name>_low` and `<name>_high`,
        which are NaN with fewer than two pairs.

    Raises
    ------
    InputError
        If a required column is missing or has an invalid value, an `id` of `predictions` is not in `items`,
        a predictor has several rows for one `id`, or `items` has no gold label.
    """
    joined = join_items(predictions, items)
    golds = [gold for gold in GOLDS if gold in joined and joined[gold].notna().any()]
    if not golds:
        raise InputError("`items` has no gold label. Add an `original` or a `human` column.")
    rows = [
        {"predictor": predictor, "gold": gold} | _compute_metrics(predictor_rows, gold, seed)
        for predictor, predictor_rows in joined.groupby("predictor", sort=False)
        for gold in golds
    ]
    return pd.DataFrame(rows)


def _compute_metrics(joined: pd.DataFrame, gold: str, seed: int) -> dict[str, float]:
    labelled = joined.dropna(subset=gold)
    with_choice = labelled.dropna(subset="choice")
    metaphor_share = bootstrap_mean(with_choice["pair"], with_choice["choice"] == "metaphorical", seed=seed)
    return {
        "items": len(with_choice),
        "no_choice": len(labelled) - len(with_choice),
        **score_classification(with_choice[gold], with_choice["choice"], with_choice["pair"], seed),
        **metaphor_share.to_columns("metaphor_share"),
        **average_over_pairs(compute_auc_by_pair(labelled, gold), seed).to_columns("auc"),
    }


def join_items(predictions: pd.DataFrame, items: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each predictor and item, with the item's `pair`, gold labels and `vote_share`.

    `score` and `choice` are NaN where `predictions` has no row for the item.
    """
    items = add_pairs(check_items(items))
    validated = _validate_predictions(predictions, items["id"])
    item_labels = items[items.columns.intersection(["id", "pair", *GOLDS, "vote_share"])]
    predictors = validated[["predictor"]].drop_duplicates()
    return predictors.merge(item_labels, how="cross").merge(validated, how="left")


def _validate_predictions(predictions: pd.DataFrame, item_ids: pd.Series) -> pd.DataFrame:
    """Return id, predictor, score and choice. Ids are matched as strings, and returned as they are in `item_ids`."""
    table = Table(predictions, ["id", "predictor"], name="The predictions")
    if not {"score", "choice"} & set(table.cells):
        raise InputError("`predictions` must have a `score` or a `choice` column.")
    id_strings, predictors = table.read_text("id"), table.read_text("predictor")
    ids = id_strings.map(dict(zip(item_ids.astype("str"), item_ids, strict=True)))
    if ids.isna().any():
        raise InputError(f"`predictions` has id={id_strings[ids.isna()].iloc[0]!r}, which is not in `items`.")
    is_duplicate = table.cells.duplicated(["predictor", "id"])
    if is_duplicate.any():
        raise InputError(
            f"`predictions` has several rows with predictor={predictors[is_duplicate].iloc[0]!r} and "
            f"id={id_strings[is_duplicate].iloc[0]!r}. To compare two runs, rename one with .assign(predictor=...)."
        )
    scores = table.read_numbers("score", optional=True) if "score" in table.cells else np.nan
    choices = table.read_labels("choice", CONDITIONS) if "choice" in table.cells else make_choices(scores)
    return pd.DataFrame({"id": ids, "predictor": predictors, "score": scores, "choice": choices})


def compute_auc_by_pair(joined: pd.DataFrame, gold: str = "original") -> pd.Series:
    """Return the AUC of `score` within each pair, or NaN for a pair with only one `gold` label.

    `joined` is the result of `join_items` for one predictor.
    """
    by_pair = joined.dropna(subset=["score", gold]).groupby("pair")
    aucs = {pair: compute_auc(rows[gold] == "metaphorical", rows["score"]) for pair, rows in by_pair}
    return pd.Series(aucs, dtype=float)


def average_over_pairs(values: pd.Series, seed: int = 0) -> Estimate:
    """Return the mean of `values`, which is indexed by pair, with a bootstrap interval. NaN values are dropped."""
    values = values.dropna()
    return bootstrap_mean(values.index, values, seed=seed)
