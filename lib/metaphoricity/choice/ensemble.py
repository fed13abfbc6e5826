"""The combined predictor: a logistic regression on the features, cross-validated with pairs as groups."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metaphoricity.choice.features import FeatureConfig, compute_features
from metaphoricity.choice.predictions import make_notes, predictions
from metaphoricity.datasets import shipped
from metaphoricity.stimuli.items import GOLDS
from metaphoricity.utils.errors import check_choice

_INVERSE_PENALTIES = (0.003, 0.03, 0.3, 3.0)  # the search grid for the inverse of the L2 penalty
_OUTER_FOLD_COUNT = 10
_INNER_FOLD_COUNT = 5


def get_task_outcome(items: pd.DataFrame, task: str) -> pd.Series:
    """Return the regression target of a `task` such as "human, both": the vote share, or the writer's choice."""
    return items["vote_share"] if task.startswith("human") else items["original"] == "metaphorical"


def predict_with_nested_cross_validation(
    features: pd.DataFrame, outcome: ArrayLike, pairs: ArrayLike, seed: int = 0
) -> np.ndarray:
    """Return each item's log-odds of the metaphor, from weights that were fitted and tuned on other `pairs` only.

    `outcome` is 1 or 0 for a writer's choice, or the share of votes for the metaphor.
    """
    outcomes, groups = np.asarray(outcome, dtype=float), np.asarray(pairs)

    def fit_fold(rows: np.ndarray) -> pd.DataFrame:
        return fit_with_cross_validation(features.iloc[rows], outcomes[rows], groups[rows], seed)

    return _predict_out_of_fold(features, groups, fit_fold, _OUTER_FOLD_COUNT, seed)


def fit_with_cross_validation(
    features: pd.DataFrame, outcome: ArrayLike, pairs: ArrayLike, seed: int = 0
) -> pd.DataFrame:
    """Return the result of `fit_weights` for the penalty with the lowest log loss on held-out `pairs`."""
    outcomes, groups = np.asarray(outcome, dtype=float), np.asarray(pairs)

    def compute_validation_loss(inverse_penalty: float) -> float:
        def fit_fold(rows: np.ndarray) -> pd.DataFrame:
            return fit_weights(features.iloc[rows], outcomes[rows], inverse_penalty)

        return compute_log_loss(_predict_out_of_fold(features, groups, fit_fold, _INNER_FOLD_COUNT, seed), outcomes)

    return fit_weights(features, outcomes, min(_INVERSE_PENALTIES, key=compute_validation_loss))


def _predict_out_of_fold(
    features: pd.DataFrame,
    groups: np.ndarray,
    fit_fold: Callable[[np.ndarray], pd.DataFrame],
    fold_count: int,
    seed: int,
) -> np.ndarray:
    """Return held-out log-odds. `fit_fold` maps the indices of the training rows to weights."""
    from sklearn.model_selection import GroupKFold

    splitter = GroupKFold(min(fold_count, len(set(groups))), shuffle=True, random_state=seed)
    log_odds = np.empty(len(features))
    for train_rows, test_rows in splitter.split(features, groups=groups):
        log_odds[test_rows] = compute_log_odds(features.iloc[test_rows], fit_fold(train_rows))
    return log_odds


def fit_weights(features: pd.DataFrame, outcome: ArrayLike, inverse_penalty: float) -> pd.DataFrame:
    """Fit an L2-penalized logistic regression on standardized `features`, with the mean imputed for NaN.

    Return each feature's `mean` and its `weight` in the original units, and a last row named "intercept".
    """
    from sklearn.linear_model import LogisticRegression

    means, scales = features.mean().fillna(0), features.std(ddof=0).where(lambda scale: scale > 0, 1)
    standardized = ((features - means) / scales).fillna(0).to_numpy()
    labels, sample_weight = _expand_outcome(outcome)
    model = LogisticRegression(alpha=1 / inverse_penalty, max_iter=1000)
    model.fit(np.vstack([standardized, standardized]), labels, sample_weight=sample_weight)
    weights = pd.DataFrame({"mean": means, "weight": model.coef_[0] / scales})
    weights.loc["intercept"] = 0, model.intercept_[0]
    return weights


def compute_log_loss(log_odds: np.ndarray, outcome: ArrayLike) -> float:
    """Return the mean log loss of `log_odds` against an `outcome` between 0 and 1."""
    from scipy.special import expit
    from sklearn.metrics import log_loss

    labels, sample_weight = _expand_outcome(outcome)
    return float(log_loss(labels, np.tile(expit(log_odds), 2), sample_weight=sample_weight))


def _expand_outcome(outcome: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return binary labels and sample weights for two copies of the rows, since `outcome` may be fractional.

    The first copy has label 1 and weight `outcome`. The second has label 0 and weight `1 - outcome`.
    """
    shares = np.asarray(outcome, dtype=float)
    return np.repeat([1, 0], len(shares)), np.concatenate([shares, 1 - shares])


def compute_log_odds(features: pd.DataFrame, weights: pd.DataFrame) -> np.ndarray:
    """Apply the `weights` of `fit_weights` to `features`. A NaN feature contributes 0."""
    centered = features.assign(intercept=1)[weights.index].to_numpy(float) - weights["mean"].to_numpy()
    return np.nan_to_num(centered) @ weights["weight"].to_numpy()


def load_shipped_config() -> FeatureConfig:
    """Return the feature configuration that the shipped weights were fitted with."""
    return FeatureConfig(**shipped.read_combined_config())


def predict_combined(
    items: pd.DataFrame,
    sides: str = "both",
    gold: str = "original",
    device: str = "auto",
    precision: str = "bfloat16",
) -> pd.DataFrame:
    """Score each item by the log-odds of the metaphor under the shipped weights.

    The `probability` column estimates that the writer chose the metaphor, given equal priors for the two verbs.
    With `gold="human"` it estimates the share of annotators who would. `sides="prefix"` ignores `after`.
    """
    from scipy.special import expit

    check_choice("sides", sides, ["prefix", "both"])
    check_choice("gold", gold, GOLDS)
    features = compute_features(items, shipped.read_counts(), load_shipped_config(), sides, device, precision)
    log_odds = compute_log_odds(features, shipped.read_combined_weights().loc[f"{gold}, {sides}"])
    notes = make_notes({"some of the combination's features could not be had": features.isna().any(axis=1)})
    return predictions(items, "combined", log_odds, probability=expit(log_odds), notes=notes)
