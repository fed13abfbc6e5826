"""Predictors that compare the median rating of the preceding words with the median rating in a set of norms."""

import pandas as pd

from metaphoricity.choice.predictions import make_notes, predictions
from metaphoricity.io.word_tables import EMOTIONS
from metaphoricity.nlp.pipeline import WORD_CLASSES, lemmatize_texts
from metaphoricity.nlp.spelling import look_up_by_spelling
from metaphoricity.utils.errors import InputError, check_choice

WORD_CLASS_SETTINGS = ("all", *WORD_CLASSES.values())
_SCORE_DECIMALS = 9  # rounding makes a median that equals the threshold score exactly 0


def predict_abstractness(items: pd.DataFrame, norms: pd.DataFrame, word_class: str = "all") -> pd.DataFrame:
    """Score each item by the median concreteness of `word_class` in `norms` minus its median in `before`."""
    check_choice("word_class", word_class, WORD_CLASS_SETTINGS)
    words, class_norms = lemmatize_texts(items["before"]), norms
    if word_class != "all":
        words = words[words["word_class"] == word_class]
        class_norms = norms[norms["word_class"] == word_class]
    if class_norms.empty:
        raise InputError(f"`norms` has no row with word_class={word_class!r}.")
    threshold = class_norms["concreteness"].median()
    details = _summarize_ratings(words, norms.set_index("word")["concreteness"], len(items))
    score = (threshold - details["median"]).round(_SCORE_DECIMALS)
    return predictions(items, "abstractness", score, **details, threshold=threshold)


def predict_emotionality(items: pd.DataFrame, norms: pd.DataFrame) -> pd.DataFrame:
    """Score each item by the median load in `before` minus that in `norms`. A load is a word's top emotion rating."""
    loads = norms.set_index("word")[EMOTIONS].max(axis=1)
    threshold = loads.median()
    details = _summarize_ratings(lemmatize_texts(items["before"]), loads, len(items))
    score = (details["median"] - threshold).round(_SCORE_DECIMALS)
    return predictions(items, "emotionality", score, **details, threshold=threshold)


def _summarize_ratings(words: pd.DataFrame, ratings: pd.Series, text_count: int) -> dict[str, pd.Series]:
    """Return each text's `median` rating, its count of rated `words`, and `notes`. `ratings` is indexed by word."""
    by_text = look_up_by_spelling(words["lemma"], ratings).groupby(words["text"])
    rated_counts = by_text.count().reindex(range(text_count), fill_value=0)
    return {
        "median": by_text.median().reindex(range(text_count)),
        "words": rated_counts,
        "notes": make_notes({"no word before the slot is rated": rated_counts == 0}),
    }
