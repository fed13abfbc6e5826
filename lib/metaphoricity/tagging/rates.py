"""What notebook 33 reports on tagged words: groups, metaphors per 1,000 words, context and corrections."""

import warnings
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd

from metaphoricity.tagging.evaluation import score_verdicts
from metaphoricity.utils.stats import Estimate

NO_GROUP = "no group"
_CONTEXT_LENGTH = 70  # characters on each side


def assign_groups(texts: pd.DataFrame) -> pd.Series:
    """Return each text's `group`. Names that differ only in letter case are merged, under the commonest form."""
    names = texts.get("group", pd.Series(index=texts.index)).convert_dtypes().astype("str").fillna("")
    groups = names.groupby(names.str.casefold()).transform(lambda forms: forms.value_counts().idxmax())
    for form, group in dict(zip(names[names != groups], groups[names != groups], strict=True)).items():
        warnings.warn(f"The group {form!r} is counted as {group!r}.", stacklevel=2)
    for group in sorted({"NA", "N/A", "NaN"}.intersection(groups)):
        warnings.warn(f"{group!r} is counted as a group's name. Empty those cells if it is missing.", stacklevel=2)
    return groups.replace("", NO_GROUP)


def add_metadata(table: pd.DataFrame, texts: pd.DataFrame) -> pd.DataFrame:
    """Join the metadata of `texts` to `table`, by its `text`. A column whose name is in use ends in `_own`."""
    metadata = texts.drop(columns=["text", *table.columns.intersection(["group"])]).set_index("id")
    return table.join(metadata, on="text", suffixes=("", "_own"))


def compute_rates(words: pd.DataFrame, by: str, verdict: str = "metaphor") -> pd.DataFrame:
    """Return words, metaphors and per_1000 with its 95% interval, for each value of the column `by`.

    Metaphors are clustered, so the sampling unit is the text or, for a single text, the sentence. The interval is
    Wilson's on the effective sample size (Korn & Graubard 1998), which is also defined for a count of 0.
    """
    from scipy.stats import norm, t
    from statsmodels.stats.proportion import proportion_confint

    is_single_text = words.groupby(by)["text"].transform("nunique") == 1
    unit_keys = [words[by], words["text"].rename("unit"), words["sentence"].where(is_single_text, -1)]
    units = words.groupby(unit_keys, sort=False)[verdict].agg(words="size", metaphors="sum")
    groups = units.groupby(level=0, sort=False)
    table, unit_count = groups.sum(), groups.size().where(lambda size: size > 1)

    share = table["metaphors"] / table["words"]
    residuals = units["metaphors"] - units["words"].mul(share, level=0)
    squared_sum = (residuals**2).groupby(level=0, sort=False).sum()
    variance = squared_sum * unit_count / (unit_count - 1) / table["words"] ** 2
    small_sample_factor = (norm.ppf(0.975) / t.ppf(0.975, unit_count - 1)) ** 2
    effective_size = np.fmin(share * (1 - share) / variance, table["words"]) * small_sample_factor
    low, high = proportion_confint(share * effective_size, effective_size, method="wilson")
    return table.assign(per_1000=1000 * share, per_1000_low=1000 * low, per_1000_high=1000 * high)


def evaluate_corrections(checked: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Compare `metaphor` with `corrected`, for each text and then for all: precision, recall and both rates."""
    parts = dict(list(checked.groupby("text", sort=False)))
    if len(parts) > 1:
        parts["all texts together"] = checked
    rows = {}
    for name, words in parts.items():
        units = words["text"] if words["text"].nunique() > 1 else words["sentence"]
        corrected_rate = compute_rates(words.assign(part=name), "part", "corrected").iloc[0]
        rows[name] = score_verdicts(words["corrected"], words["metaphor"], units, seed)
        rows[name] |= Estimate.from_columns(corrected_rate, "per_1000").to_columns("corrected_per_1000")
        rows[name]["tagger_per_1000"] = 1000 * words["metaphor"].mean()
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("text")


def add_context(words: pd.DataFrame, texts: Mapping[Hashable, str]) -> pd.DataFrame:
    """Return `words` with the whole words of their `texts` to the `left` and `right`."""
    lefts, rights = [], []
    for text_id, start, end in words[["text", "start", "end"]].to_numpy():
        text = texts[text_id]
        left, right = text[max(0, start - _CONTEXT_LENGTH) : start].split(), text[end : end + _CONTEXT_LENGTH].split()
        lefts.append(" ".join(left[1:] if start > _CONTEXT_LENGTH else left))
        rights.append(" ".join(right[:-1] if end + _CONTEXT_LENGTH < len(text) else right))
    return words.assign(left=lefts, right=rights)


def rank_by_freshness(words: pd.DataFrame) -> pd.DataFrame:
    """Return the metaphors by descending `freshness`: novelty rescaled to 0 to 1, times `metaphoricity`.

    By novelty alone, rare words with a low probability would rank first.
    """
    metaphors = words[words["metaphor"]]
    freshness = metaphors["metaphoricity"] * (metaphors["novelty"] + 1) / 2
    return metaphors.assign(freshness=freshness).sort_values("freshness", ascending=False, kind="stable")
