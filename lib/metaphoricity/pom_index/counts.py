"""Transform tables of counts (verb, subject, object, count): merge spellings, select verbs and subsample."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from metaphoricity.nlp.spelling import make_verb_key


def merge_spellings(counts: pd.DataFrame) -> pd.DataFrame:
    """Replace each verb with its most frequent spelling, as with *practise* and *practice*. Rows are not summed."""
    totals = counts.groupby("verb")["count"].sum().sort_values(kind="stable")
    spelling_by_key = {make_verb_key(verb): verb for verb in totals.index}  # the last, most frequent one wins
    spellings = {verb: spelling_by_key[make_verb_key(verb)] for verb in totals.index}
    replacements = {verb: spelling for verb, spelling in spellings.items() if spelling != verb}
    is_replaced = counts["verb"].isin(replacements)
    return counts.assign(verb=counts["verb"].mask(is_replaced, counts["verb"][is_replaced].map(replacements)))


def select_verbs(counts: pd.DataFrame, verbs: Iterable[str]) -> pd.DataFrame:
    """Return the rows of `counts` for `verbs`, in any letter case or spelling."""
    requested_keys = set(map(make_verb_key, verbs))
    spellings = [verb for verb in counts["verb"].unique() if make_verb_key(verb) in requested_keys]
    return counts[counts["verb"].isin(spellings)]


def subsample_counts(counts: pd.DataFrame, share: float, seed: int = 0) -> pd.DataFrame:
    """Simulate a smaller corpus by keeping each occurrence with probability `share`."""
    return counts.assign(count=np.random.default_rng(seed).binomial(counts["count"], share)).query("count > 0")
