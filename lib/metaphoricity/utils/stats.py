"""Metrics, and bootstrap intervals that resample whole clusters, such as the items of a pair or the uses of a verb."""

from collections.abc import Callable
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

RESAMPLE_COUNT = 2000
_RESAMPLE_BATCH_SIZE = 20  # resamples per vectorized step of `bootstrap_mean`


class Estimate(NamedTuple):
    """A value and its 95% interval. `f"{estimate:.0%}"` gives `61% [58%, 64%]`."""

    value: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec).replace("-", "−") for number in self)
        return value if np.isnan(self.low) else f"{value} [{low}, {high}]"

    def excludes(self, null: float) -> bool:
        """Return whether `null` is outside the interval, which is False if the bounds are NaN."""
        return bool(self.low > null or self.high < null)

    def to_columns(self, name: str) -> dict[str, float]:
        """Return the three fields under the keys `name`, `<name>_low` and `<name>_high`."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    @classmethod
    def from_columns(cls, row: pd.Series | dict[str, float], name: str) -> Self:
        """Read an estimate from the keys that `to_columns(name)` writes."""
        return cls(row[name], row[f"{name}_low"], row[f"{name}_high"])


def bootstrap_statistic(
    statistic: Callable[..., float],
    clusters: ArrayLike,
    *columns: ArrayLike,
    seed: int = 0,
    resample_count: int = RESAMPLE_COUNT,
) -> Estimate:
    """Return `statistic(*columns)` with a percentile interval from `resample_count` resamples of whole clusters.

    `clusters` holds each row's cluster label. The bounds are NaN if the value is NaN or there is only one cluster.
    """
    arrays = [np.asarray(column) for column in columns]
    rows_by_cluster = list(pd.Series(range(len(arrays[0]))).groupby(np.asarray(clusters)).indices.values())
    cluster_count = len(rows_by_cluster)
    value = float(statistic(*arrays)) if cluster_count else np.nan
    if cluster_count < 2 or np.isnan(value):
        return Estimate(value, np.nan, np.nan)

    sorted_rows = np.concatenate(rows_by_cluster)
    cluster_sizes = np.array([len(rows) for rows in rows_by_cluster])
    cluster_ends = cluster_sizes.cumsum()
    rng, replicates = np.random.default_rng(seed), []
    for _ in range(resample_count):
        sampled_clusters = rng.integers(cluster_count, size=cluster_count)
        sampled_sizes = cluster_sizes[sampled_clusters]
        # Concatenate the sampled clusters without a Python loop. A cluster's offset maps its positions in the
        # resample to its positions in `sorted_rows`.
        offsets = cluster_ends[sampled_clusters] - sampled_sizes.cumsum()
        rows = sorted_rows[np.arange(sampled_sizes.sum()) + np.repeat(offsets, sampled_sizes)]
        replicates.append(statistic(*(array[rows] for array in arrays)))
    return _make_percentile_estimate(value, replicates)


def bootstrap_mean(
    clusters: ArrayLike, values: ArrayLike, classes: ArrayLike | None = None, seed: int = 0, weights: ArrayLike = 1
) -> Estimate:
    """Return the weighted mean of `values` with the interval of `bootstrap_statistic`, computed from cluster sums.

    With `classes`, a label for each row, return the unweighted mean of the class means, or NaN if only one occurs.
    """
    totals = _sum_by_cluster_and_class(clusters, values, classes, weights)
    cluster_count = len(totals)
    min_class_count = 1 if classes is None else 2
    value = float(_average_class_means(totals, min_class_count))
    if cluster_count < 2 or np.isnan(value):
        return Estimate(value, np.nan, np.nan)

    rng, replicates = np.random.default_rng(seed), []
    for _ in range(RESAMPLE_COUNT // _RESAMPLE_BATCH_SIZE):
        sampled_clusters = rng.integers(cluster_count, size=(_RESAMPLE_BATCH_SIZE, cluster_count))
        replicates.append(_average_class_means(totals[sampled_clusters], min_class_count))
    return _make_percentile_estimate(value, replicates)


def _sum_by_cluster_and_class(
    clusters: ArrayLike, values: ArrayLike, classes: ArrayLike | None, weights: ArrayLike
) -> np.ndarray:
    """Return the sums of the weighted values and of the weights, with shape (clusters, 2, classes)."""
    values = np.asarray(values, dtype=float)
    row_weights = np.broadcast_to(weights, values.shape)
    cluster_codes, cluster_labels = pd.factorize(np.asarray(clusters), sort=True)
    class_codes = np.zeros_like(cluster_codes) if classes is None else pd.factorize(np.asarray(classes))[0]
    totals = np.zeros((len(cluster_labels), 2, class_codes.max(initial=0) + 1))
    np.add.at(totals[:, 0], (cluster_codes, class_codes), values * row_weights)
    np.add.at(totals[:, 1], (cluster_codes, class_codes), row_weights)
    return totals


def _average_class_means(totals: np.ndarray, min_class_count: int) -> np.ndarray:
    """Reduce `totals` of shape (..., clusters, 2, classes) to shape (...), with NaN where too few classes occur."""
    value_sums, weight_sums = np.moveaxis(totals.sum(axis=-3), -2, 0)
    is_present = weight_sums > 0
    class_means = value_sums / np.where(is_present, weight_sums, 1)
    class_counts = is_present.sum(axis=-1)
    return class_means.sum(axis=-1) / np.where(class_counts >= min_class_count, class_counts, np.nan)


def _make_percentile_estimate(value: float, replicates: ArrayLike) -> Estimate:
    low, high = np.nanpercentile(np.asarray(replicates), [2.5, 97.5])
    return Estimate(value, float(low), float(high))


def compute_accuracy(gold: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the weighted accuracy. For resampling loops, where scikit-learn's input validation dominates the time."""
    return float(np.average(gold == predicted, weights=weights))


def compute_balanced_accuracy(gold: np.ndarray, predicted: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Return the mean weighted recall over the classes in `gold`, or NaN if it has only one.

    For resampling loops, where scikit-learn's input validation dominates the time.
    """
    weights = np.ones(len(gold)) if weights is None else weights
    recalls = [np.average(predicted == label, weights=weights * (gold == label)) for label in np.unique(gold)]
    return float(np.mean(recalls)) if len(recalls) > 1 else np.nan


def compute_majority_share(gold: ArrayLike, weights: ArrayLike = 1) -> float:
    """Return the weighted share of the most frequent label: the accuracy of the majority baseline."""
    labels = np.asarray(gold)
    label_weights = pd.Series(np.full(len(labels), weights, dtype=float)).groupby(labels).sum()
    return float((label_weights / label_weights.sum()).max())


def compute_kappa(first: np.ndarray, second: np.ndarray) -> float:
    """Return Cohen's kappa of two boolean arrays, or NaN if the chance agreement is 1.

    For bootstrap loops, where scikit-learn's input validation dominates the time.
    """
    observed_agreement = np.mean(first == second)
    chance_agreement = first.mean() * second.mean() + (1 - first.mean()) * (1 - second.mean())
    return float((observed_agreement - chance_agreement) / (1 - chance_agreement)) if chance_agreement < 1 else np.nan


def score_classification(
    gold: ArrayLike, predicted: ArrayLike, clusters: ArrayLike, seed: int = 0, weights: ArrayLike = 1
) -> dict[str, float]:
    """Return `accuracy` and `balanced` accuracy, each with `_low` and `_high` bounds, and the `majority` baseline."""
    gold = np.asarray(gold, dtype=object)
    is_correct = gold == np.asarray(predicted, dtype=object)
    return {
        **bootstrap_mean(clusters, is_correct, seed=seed, weights=weights).to_columns("accuracy"),
        **bootstrap_mean(clusters, is_correct, classes=gold, seed=seed, weights=weights).to_columns("balanced"),
        "majority": compute_majority_share(gold, weights),
    }


def compute_spearman(x: np.ndarray, y: np.ndarray, covariate: np.ndarray | None = None) -> float:
    """Return Spearman's correlation, or the partial correlation given `covariate`. NaN if `x` or `y` is constant.

    For bootstrap loops, where SciPy's overhead per call exceeds the computation on a small resample.
    """
    x_ranks, y_ranks = _compute_centered_ranks(x), _compute_centered_ranks(y)
    if covariate is not None and np.ptp(covariate):
        covariate_ranks = _compute_centered_ranks(covariate)
        x_ranks, y_ranks = _regress_out(x_ranks, covariate_ranks), _regress_out(y_ranks, covariate_ranks)
    scale = np.sqrt((x_ranks @ x_ranks) * (y_ranks @ y_ranks))
    return float(x_ranks @ y_ranks / scale) if scale > 1e-9 else np.nan


def _compute_centered_ranks(values: np.ndarray) -> np.ndarray:
    """Return ranks with a mean of 0. Ties get their average rank, and NaN stays NaN."""
    distinct, inverse, counts = np.unique(np.asarray(values, dtype=float), return_inverse=True, return_counts=True)
    average_ranks = np.where(np.isnan(distinct), np.nan, counts.cumsum() - (counts - 1) / 2)
    return average_ranks[inverse] - (len(values) + 1) / 2


def _regress_out(values: np.ndarray, covariate: np.ndarray) -> np.ndarray:
    """Return the residuals of a least-squares regression of `values` on `covariate`. Both must be centered."""
    return values - covariate * (values @ covariate) / (covariate @ covariate)


def compute_rank_correlations(
    measures: pd.DataFrame, gold: ArrayLike, clusters: ArrayLike, seed: int = 0
) -> pd.DataFrame:
    """Return a row for each column of `measures`: Spearman's `rho` with `gold`, its bounds, and the count of `rows`.

    Rows in which the measure or `gold` is NaN are excluded for that measure.
    """
    gold, clusters = np.asarray(gold, dtype=float), np.asarray(clusters)
    rows = {}
    for name, values in measures.astype(float).items():
        is_complete = values.notna().to_numpy() & ~np.isnan(gold)
        rho = bootstrap_statistic(
            compute_spearman,
            clusters[is_complete],
            values[is_complete],
            gold[is_complete],
            seed=seed,
            resample_count=500,
        )
        rows[name] = {"rows": is_complete.sum()} | rho.to_columns("rho")
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")


def compute_auc(is_positive: ArrayLike, scores: ArrayLike) -> float:
    """Return the area under the ROC curve, or NaN if the boolean mask `is_positive` has only one class."""
    from scipy.stats import mannwhitneyu

    is_positive, scores = np.asarray(is_positive, dtype=bool), np.asarray(scores, dtype=float)
    positives, negatives = scores[is_positive], scores[~is_positive]
    if not (positives.size and negatives.size):
        return np.nan
    # U is an exact count, so equal AUCs have a difference of exactly 0, which trapezoidal integration cannot ensure.
    u_statistic = mannwhitneyu(positives, negatives, method="asymptotic").statistic
    return float(u_statistic / (positives.size * negatives.size))


def compute_detectable_effect(alpha: float = 0.05, power: float = 0.8) -> float:
    """Return the minimum effect, in standard errors, that a two-sided z-test at level `alpha` detects with `power`."""
    return NormalDist().inv_cdf(1 - alpha / 2) + NormalDist().inv_cdf(power)


def adjust_p_values(p_values: ArrayLike) -> np.ndarray:
    """Apply Holm's correction to an array of any shape. NaN values stay NaN and do not count as tests."""
    from statsmodels.stats.multitest import multipletests

    adjusted = np.array(p_values, dtype=float)
    is_tested = ~np.isnan(adjusted)
    if is_tested.any():
        adjusted[is_tested] = multipletests(adjusted[is_tested], method="holm")[1]
    return adjusted
