"""Permutation tests of whether a score ranks the items within each pair."""

import numpy as np
import pandas as pd

from metaphoricity.choice.evaluation import average_over_pairs, compute_auc_by_pair, join_items
from metaphoricity.utils.stats import adjust_p_values, bootstrap_statistic, compute_spearman

PERMUTATION_COUNT = 9999
_TIE_TOLERANCE = 1e-9

type Term = tuple[np.ndarray, np.ndarray]  # (weights, values), whose dot product is one pair's test statistic


def run_ranking_tests(predictions: pd.DataFrame, items: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Return a row for each predictor, with these estimates, their bounds and two-sided p-values.

    - `auc`, `auc_p`: the mean AUC within pairs, against the writer's choice.
    - `rho`: Spearman's correlation with `vote_share`, over all items.
    - `within`, `within_p`: the mean of that correlation within pairs.
    - `auc_holm`, `within_holm`: the p-values, adjusted for all the tests in the table.
    """
    rows = {}
    for predictor, joined in join_items(predictions, items).dropna(subset="score").groupby("predictor", sort=False):
        rows[predictor] = _test_writer_ranking(joined, seed)
        if predictor != "annotators":  # their score is the vote share itself
            rows[predictor] |= _test_vote_correlation(joined, seed)
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("predictor")
    p_values = table.filter(like="_p")
    table[p_values.columns.str.replace("_p", "_holm")] = adjust_p_values(p_values.to_numpy())
    return table


def _test_writer_ranking(joined: pd.DataFrame, seed: int) -> dict[str, float]:
    auc = average_over_pairs(compute_auc_by_pair(joined), seed)
    terms = [compute_auc_terms(rows) for _, rows in joined.groupby("pair")]
    return {**auc.to_columns("auc"), "auc_p": compute_permutation_p(terms, seed)}


def _test_vote_correlation(joined: pd.DataFrame, seed: int) -> dict[str, float]:
    overall = bootstrap_statistic(compute_spearman, joined["pair"], joined["score"], joined["vote_share"], seed=seed)
    by_pair = joined.groupby("pair")
    rho_by_pair = pd.Series({pair: _compute_vote_correlation(rows) for pair, rows in by_pair})
    terms = [(_normalize_ranks(rows["score"]), _normalize_ranks(rows["vote_share"])) for _, rows in by_pair]
    return {
        **overall.to_columns("rho"),
        **average_over_pairs(rho_by_pair, seed).to_columns("within"),
        "within_p": compute_permutation_p(terms, seed),
    }


def _compute_vote_correlation(rows: pd.DataFrame) -> float:
    """Return Spearman's correlation of `score` and `vote_share`, or NaN if either is constant."""
    from scipy.stats import spearmanr

    if rows["score"].nunique() < 2 or rows["vote_share"].nunique() < 2:
        return np.nan
    return float(spearmanr(rows["score"], rows["vote_share"]).statistic)


def _normalize_ranks(values: pd.Series) -> np.ndarray:
    """Return centered ranks of unit norm, so that the dot product of two such vectors is Spearman's correlation."""
    centered = values.rank().to_numpy() - (len(values) + 1) / 2
    return centered / (np.linalg.norm(centered) or 1)


def compute_auc_terms(rows: pd.DataFrame) -> Term:
    """Return weights and labels whose dot product is the AUC of `score` against `original` in `rows`, minus 0.5."""
    is_metaphor, ranks = (rows["original"] == "metaphorical").to_numpy(), rows["score"].rank().to_numpy()
    comparison_count = is_metaphor.sum() * (~is_metaphor).sum()
    return (ranks - ranks.mean()) / max(1, comparison_count), is_metaphor


def compute_paired_p(differences: pd.Series, seed: int = 0) -> float:
    """Return the two-sided p-value of a sign-flip test on the sum of `differences`. NaN values are dropped."""
    # Permuting [1, 0] selects either the difference or its negation.
    terms = [(np.array([difference, -difference]), np.array([1, 0])) for difference in differences.dropna()]
    return compute_permutation_p(terms, seed)


def compute_permutation_p(terms: list[Term], seed: int = 0) -> float:
    """Return the two-sided p-value of the sum of the terms' dot products, permuting the values within each term.

    The result is NaN if all weights are 0, as when the score is constant within every pair.
    """
    if not any(weights.any() for weights, _ in terms):
        return np.nan
    rng = np.random.default_rng(seed)
    observed = sum(weights @ values for weights, values in terms)
    null_distribution = np.zeros(PERMUTATION_COUNT)
    for weights, values in terms:
        null_distribution += rng.permuted(np.tile(values, (PERMUTATION_COUNT, 1)), axis=1) @ weights
    extreme_count = np.sum(np.abs(null_distribution) >= abs(observed) - _TIE_TOLERANCE)
    return float((1 + extreme_count) / (1 + PERMUTATION_COUNT))
