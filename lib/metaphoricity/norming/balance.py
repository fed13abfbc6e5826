"""Statistics that compare two conditions: means, paired differences and equivalence tests."""

import numpy as np
import pandas as pd

from metaphoricity.utils.stats import Estimate


def compare_conditions(
    metaphorical: pd.DataFrame, literal: pd.DataFrame, pooled_sd: pd.Series, bound: float
) -> pd.DataFrame:
    """Return a row for each measure in `pooled_sd`, computed over the `items` that have it in both conditions.

    `d` is the mean difference in units of `pooled_sd`. `equivalence_p` is that of two one-sided t-tests that `d` lies
    within `bound` of 0.
    """
    rows = {}
    for name, sd in pooled_sd.items():
        is_complete = metaphorical[name].notna() & literal[name].notna()
        first, second = metaphorical.loc[is_complete, name], literal.loc[is_complete, name]
        mean = (first - second).mean()
        low, high, p_value = _test_differences(first - second, bound * sd)
        unit = 1 if low == high == 0 else sd  # identical conditions have d = 0 even if `sd` is undefined
        rows[name] = {
            "items": is_complete.sum(),
            "metaphorical": first.mean(),
            "metaphorical_sd": first.std(),
            "literal": second.mean(),
            "literal_sd": second.std(),
            "difference": mean,
            "difference_low": low,
            "difference_high": high,
            "d": mean / unit,
            "d_low": low / unit,
            "d_high": high / unit,
            "equivalence_p": p_value,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("measure")


def _test_differences(differences: pd.Series, margin: float) -> tuple[float, float, float]:
    """Return the 95% interval of the mean, and the p-value of its equivalence to 0 within `margin`."""
    from statsmodels.stats.weightstats import DescrStatsW

    if differences.std() > 1e-12:
        statistics = DescrStatsW(differences)
        low, high = statistics.tconfint_mean()
        return low, high, statistics.ttost_mean(-margin, margin)[0]
    if len(differences) < 2:
        return np.nan, np.nan, np.nan
    mean = differences.mean()  # every item has this difference
    is_equivalent = mean == 0 or abs(mean) < margin
    return mean, mean, 0.0 if is_equivalent else 1.0


def rank_items_by_imbalance(differences: pd.DataFrame) -> pd.DataFrame:
    """Return the items whose removal would bring the mean standardized `differences` nearer to 0, the most first.

    `measure` is the one that the item biases most, `d` its difference there, and `gain_without_it` the reduction in
    the Euclidean norm of the means.
    """
    means = differences.mean()
    leave_one_out_means = ((differences.sum() - differences) / (differences.count() - 1)).fillna(means)
    gains = np.sqrt((means**2).sum()) - np.sqrt((leave_one_out_means**2).sum(axis=1))
    worst_measures = (differences * means).fillna(-np.inf).idxmax(axis=1)
    worst_differences = differences.to_numpy()[range(len(differences)), differences.columns.get_indexer(worst_measures)]
    ranking = pd.DataFrame({"measure": worst_measures, "d": worst_differences, "gain_without_it": gains})
    return ranking[gains > 0].sort_values("gain_without_it", ascending=False, kind="stable")


def classify_measures(table: pd.DataFrame, bound: float) -> dict[str, pd.Index]:
    """Return the measures of a result of `compare_conditions` by verdict: equivalent, different or inconclusive."""
    is_equivalent = table["equivalence_p"] < 0.05
    is_different = ~is_equivalent & ((table["difference_low"] > 0) | (table["difference_high"] < 0))
    is_inconclusive = ~is_equivalent & ~is_different & (table["items"] > 0)
    return {
        f"Equivalent within {bound} standard deviations": table.index[is_equivalent],
        "Different": table.index[is_different],
        "Not shown to be either equivalent or different": table.index[is_inconclusive],
    }


def format_balance_table(table: pd.DataFrame) -> pd.DataFrame:
    """Format a result of `compare_conditions` as text for a paper."""
    return pd.DataFrame([_format_row(row) for _, row in table.iterrows()], table.index).fillna("")


def format_effect_size(d: float) -> str:
    return "" if np.isnan(d) else f"{d:.2f}".replace("-", "−")


def _format_row(row: pd.Series) -> dict[str, str]:
    if not row["items"]:
        return {"n": "0"}
    format_spec = _select_format(row[["metaphorical_sd", "literal_sd"]].max() or abs(row["difference"]) or 1)
    return {
        "n": f"{row['items']:.0f}",
        "Metaphorical": _format_mean(row["metaphorical"], row["metaphorical_sd"], format_spec),
        "Literal": _format_mean(row["literal"], row["literal_sd"], format_spec),
        "Difference": format(Estimate.from_columns(row, "difference"), format_spec),
        "d": format_effect_size(row["d"]),
        "Equivalence p": _format_p_value(row["equivalence_p"]),
    }


def _select_format(scale: float) -> str:
    """Return a format with two decimals, none for a large `scale`, and two significant digits for a small one."""
    if scale >= 30:
        return ".0f"
    return f".{1 - int(np.floor(np.log10(scale)))}f" if scale < 0.05 else ".2f"


def _format_mean(mean: float, sd: float, format_spec: str) -> str:
    text = format(mean, format_spec).replace("-", "−")
    return text if np.isnan(sd) else f"{text} ({sd:{format_spec}})"


def _format_p_value(p_value: float) -> str:
    if np.isnan(p_value):
        return ""
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"
