"""The tests registered in datasets/scores/HYPOTHESES.md.

`scores` has a row for each mined item, with `pair`, `wikipedia`, `original` and a column for each score.
A stratum is the items of one pair from one source: Wikipedia, or the other texts.
"""

import pandas as pd

from metaphoricity.choice.ranking import compute_auc_terms, compute_paired_p, compute_permutation_p
from metaphoricity.utils.stats import adjust_p_values, bootstrap_mean, compute_auc

NULL_HYPOTHESES = ["abstractness", "emotionality", "coherence"]
_EQUIVALENCE_BOUNDS = (0.43, 0.57)  # of the AUC, for the null hypotheses
# The hypotheses that predict an effect, each with its value under chance.
_CHANCE_LEVELS = {"context": 0.5, "context, in Wikipedia": 0.5, "preceding sentences": 0.0, "metaphors before": 0.5}


def run_hypothesis_tests(scores: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Return a row for each hypothesis, with the fields of `estimate_ranking`, `holm` and `verdict`.

    `holm` is the p-value adjusted over the hypotheses that predict an effect, and NaN for the null hypotheses.
    """
    rows = {
        "context": estimate_ranking(scores, "causal", seed),
        "context, in Wikipedia": estimate_ranking(scores[scores["wikipedia"]], "causal", seed),
        "preceding sentences": estimate_gain(scores, "causal", "causal_last_sentence", seed),
        "metaphors before": estimate_ranking(scores, "metaphors_before", seed),
        **{name: estimate_ranking(scores, name, seed) for name in NULL_HYPOTHESES},
    }
    table = pd.DataFrame.from_dict(rows, orient="index").rename_axis("hypothesis")
    effect_hypotheses = list(_CHANCE_LEVELS)
    table.loc[effect_hypotheses, "holm"] = adjust_p_values(table.loc[effect_hypotheses, "p"])
    return table.assign(verdict=[_decide_verdict(hypothesis, row) for hypothesis, row in table.iterrows()])


def _decide_verdict(hypothesis: str, row: pd.Series) -> str:
    if hypothesis in _CHANCE_LEVELS:
        return "confirmed" if row["holm"] < 0.05 and row["value"] > _CHANCE_LEVELS[hypothesis] else "not confirmed"
    low, high = _EQUIVALENCE_BOUNDS
    if row["value_low"] > low and row["value_high"] < high:
        return "confirmed"
    if row["value_low"] > high or row["value_high"] < low:
        return "contradicted"
    return "open"


def estimate_ranking(scores: pd.DataFrame, column: str, seed: int = 0) -> dict[str, float]:
    """Estimate the mean AUC of `column` within strata, weighted by their sizes.

    Return the counts of `items` and `pairs`, the AUC as `value` with its bounds, and a permutation test's `p`.
    """
    terms = []
    for stratum in _split_strata(scores, column):
        weights, is_metaphor = compute_auc_terms(stratum)
        terms.append((len(stratum) * weights, is_metaphor))
    p_value = compute_permutation_p(terms, seed)
    return _average_strata(_compute_stratum_aucs(scores, column), seed) | {"p": p_value}


def estimate_gain(scores: pd.DataFrame, column: str, baseline_column: str, seed: int = 0) -> dict[str, float]:
    """Return the fields of `estimate_ranking` for the AUC of `column` minus that of `baseline_column`."""
    gains = _compute_stratum_aucs(scores, column)
    gains["value"] -= _compute_stratum_aucs(scores, baseline_column)["value"]
    weighted_gain_by_pair = (gains["value"] * gains["items"]).groupby(gains["pair"]).sum()
    return _average_strata(gains, seed) | {"p": compute_paired_p(weighted_gain_by_pair, seed)}


def _split_strata(scores: pd.DataFrame, column: str) -> list[pd.DataFrame]:
    """Return the strata in which both labels occur, with `column` as `score` and its NaN rows dropped."""
    scored = scores.assign(score=scores[column]).dropna(subset="score")
    return [stratum for _, stratum in scored.groupby(["pair", "wikipedia"]) if stratum["original"].nunique() == 2]


def _compute_stratum_aucs(scores: pd.DataFrame, column: str) -> pd.DataFrame:
    rows = [
        (stratum["pair"].iloc[0], len(stratum), compute_auc(stratum["original"] == "metaphorical", stratum["score"]))
        for stratum in _split_strata(scores, column)
    ]
    return pd.DataFrame(rows, columns=["pair", "items", "value"])


def _average_strata(strata: pd.DataFrame, seed: int) -> dict[str, float]:
    mean = bootstrap_mean(strata["pair"], strata["value"], seed=seed, weights=strata["items"].to_numpy())
    return {"items": strata["items"].sum(), "pairs": strata["pair"].nunique(), **mean.to_columns("value")}
