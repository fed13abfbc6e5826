"""The frequency predictor, which chooses the more frequent of the two verb-argument tuples."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from metaphoricity.choice.predictions import NO_ARGUMENT, make_notes, predictions
from metaphoricity.nlp.spelling import make_spelling_key, make_verb_key
from metaphoricity.stimuli.expressions import add_expressions

PRONOUNS = ["i", "me", "you", "he", "him", "she", "her", "it", "we", "us", "they", "them", "this", "that"]
PRONOUNS += ["these", "those", "what", "which", "who", "whom"]


def predict_frequency(items: pd.DataFrame, counts: pd.DataFrame) -> pd.DataFrame:
    """Score each item by the log ratio of its two tuples' counts, with add-one smoothing.

    If those counts are equal, `tie` is true and the verbs' total counts are used. If `counts` lacks either verb, the
    score is NaN, since the verb may have been excluded from the counts and need not be rare.
    """
    items = add_expressions(items)
    tuple_counts = look_up_tuple_counts(
        counts,
        verbs=pd.concat([items["verb_metaphorical"], items["verb_literal"]]),
        nouns=pd.concat([items["argument"], items["argument_literal"]]),
        roles=pd.concat([items["relation"], items["relation_literal"]]),
    )
    count_metaphorical, count_literal = tuple_counts["count"].to_numpy().reshape(2, -1)
    verb_count_metaphorical, verb_count_literal = tuple_counts["verb_count"].to_numpy().reshape(2, -1)

    is_tie = count_metaphorical == count_literal
    tuple_log_ratio = np.log1p(count_metaphorical) - np.log1p(count_literal)
    verb_log_ratio = np.log1p(verb_count_metaphorical) - np.log1p(verb_count_literal)
    score = np.where(is_tie, verb_log_ratio, tuple_log_ratio)
    score[(verb_count_metaphorical == 0) | (verb_count_literal == 0)] = np.nan
    note_masks = {
        NO_ARGUMENT: (items[["relation", "relation_literal"]] == "").any(axis=1),
        "the argument is a pronoun": items[["argument", "argument_literal"]].isin(PRONOUNS).any(axis=1),
        "the counts lack the metaphorical verb": verb_count_metaphorical == 0,
        "the counts lack the literal verb": verb_count_literal == 0,
    }
    return predictions(
        items,
        "frequency",
        score,
        tie=is_tie,
        count_metaphorical=count_metaphorical,
        verb_count_metaphorical=verb_count_metaphorical,
        count_literal=count_literal,
        verb_count_literal=verb_count_literal,
        notes=make_notes(note_masks),
    )


def look_up_tuple_counts(counts: pd.DataFrame, verbs: pd.Series, nouns: pd.Series, roles: pd.Series) -> pd.DataFrame:
    """Return the `count` of each (verb, noun, role) and the verb's total `verb_count`, with a default index.

    A role other than "subject" or "object" has a `count` of 0. Spelling variants are counted together.
    """
    verb_keys, noun_keys = verbs.map(_make_head_verb_key), nouns.map(make_spelling_key)
    verb_rows = _select_by_key(counts, "verb", _make_head_verb_key, set(verb_keys))
    counts_by_role = {}
    for role in ("subject", "object"):
        role_rows = _select_by_key(verb_rows, role, make_spelling_key, set(noun_keys) - {""})
        counts_by_role[role] = role_rows.groupby(["verb", role])["count"].sum().to_dict()
    tuple_counts = [
        counts_by_role.get(role, {}).get((verb, noun), 0)
        for verb, noun, role in zip(verb_keys, noun_keys, roles, strict=True)
    ]
    verb_counts = verb_rows.groupby("verb")["count"].sum().reindex(verb_keys, fill_value=0)
    return pd.DataFrame({"count": tuple_counts, "verb_count": verb_counts.to_numpy()})


def _select_by_key(counts: pd.DataFrame, column: str, make_key: Callable[[str], str], keys: set[str]) -> pd.DataFrame:
    """Return the rows whose word in `column` has one of `keys`, with that word replaced by its key."""
    key_by_word = {word: key for word in counts[column].unique().tolist() if (key := make_key(word)) in keys}
    rows = counts[counts[column].isin(key_by_word)]
    return rows.assign(**{column: rows[column].map(key_by_word)})


def _make_head_verb_key(verb: str) -> str:
    """Return the key of `verb` without its particle, so that counts with and without particles are comparable."""
    return make_verb_key(verb.partition(" ")[0])
