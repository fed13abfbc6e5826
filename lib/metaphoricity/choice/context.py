"""Context ablations: copies of the items with less text before the slot."""

import pandas as pd

from metaphoricity.nlp.pipeline import split_prefixes


def remove_context(items: pd.DataFrame) -> pd.DataFrame:
    """Return `items` with `before` empty. `after` is unchanged."""
    return items.assign(before="")


def keep_sentences(items: pd.DataFrame, preceding_count: int) -> pd.DataFrame:
    """Truncate `before` to the slot's sentence and at most `preceding_count` sentences before it."""
    prefixes = [" ".join(sentences[-preceding_count - 1 :]).strip() for sentences in split_prefixes(items["before"])]
    return items.assign(before=prefixes)
