"""A ridge regression that predicts a metaphor's novelty from the word's frequency and the tagger's vector for it."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metaphoricity.datasets import shipped
from metaphoricity.nlp.dictionary import get_lemmas
from metaphoricity.nlp.spans import extract_verb_words
from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.tagging.words import group_sentences
from metaphoricity.utils.cache import cached
from metaphoricity.utils.progress import track_progress

if TYPE_CHECKING:
    from metaphoricity.models.network import Runtime

# These two hyperparameters and the features were selected on notebook 27's development lemmas.
RIDGE_PENALTY = 10.0
VECTOR_SCALE = 0.02  # the standard deviation of each of the thousands of vector dimensions; other features have 1
# Prepositions, pronouns, *be*, *do* and *have* have no ratings. They get the mean of the commonest rated words.
FUNCTION_WORD_NOVELTY = -0.23
MIN_FUNCTION_WORD_ZIPF = 4.5
_SENTENCES_PER_BLOCK = 500
_LOGIT_FEATURE = "tagger: log-odds"


def select_named_uses(verbs: pd.Series, scored: pd.DataFrame) -> pd.DataFrame:
    """Return the lemma, as `verb`, and the `novelty` of the nth of `verbs` in the nth sentence of `scored`.

    `scored` is a result of `mp.novelty`. A use of the same form is preferred to one of the same lemma. If the sentence
    has neither, both values are missing.
    """
    uses_by_sentence: list[list[tuple[str, str, float]]] = [[] for _ in verbs]
    scored_uses = scored.dropna(subset="verb")[["number", "word", "verb", "novelty"]]
    for sentence_index, word, lemma, novelty in scored_uses.to_numpy():
        uses_by_sentence[sentence_index].append((word.lower(), lemma, novelty))
    forms = verbs.map(extract_verb_words).str[0].fillna("")
    rows = [_select_use(form, uses) for form, uses in zip(forms, uses_by_sentence, strict=True)]
    return pd.DataFrame(rows, verbs.index, ["verb", "novelty"])


def _select_use(form: str, uses: list[tuple[str, str, float]]) -> tuple[str | None, float]:
    lemma_keys = set(map(make_spelling_key, [form, *get_lemmas(form)]))
    form_matches = [(lemma, novelty) for word, lemma, novelty in uses if word == form]
    lemma_matches = [(lemma, novelty) for _, lemma, novelty in uses if make_spelling_key(lemma) in lemma_keys]
    return next(iter(form_matches + lemma_matches), (None, np.nan))


def compute_word_features(words: pd.DataFrame) -> pd.DataFrame:
    """Return the context-free features. Frequencies are on the Zipf scale: log10 of the uses per billion words."""
    from wordfreq import zipf_frequency

    zipf_by_word = {word: zipf_frequency(word, "en") for word in {*words["word"], *words["lemma"]}}
    is_verb = words["word_class"] == "verb"
    # wordfreq does not distinguish the verb *table* from the noun.
    verb_counts = words["lemma"].map(shipped.read_lexicon().set_index("verb")["occurrences"]).fillna(0)
    frequencies = pd.DataFrame(
        {
            "form": words["word"].map(zipf_by_word),
            "lemma": words["lemma"].map(zipf_by_word),
            "as verb": np.log1p(verb_counts) * is_verb,
        },
        dtype=float,
    )
    feature_groups = [
        frequencies.add_prefix("frequency: "),
        (frequencies**2).add_prefix("frequency: squared, "),
        frequencies[["form", "lemma"]].mul(is_verb, axis=0).add_prefix("frequency: if a verb, "),
        pd.DataFrame({f"word: {name}": words["word_class"] == name for name in ("verb", "adjective", "adverb")}),
        words["word"].str.len().rename("word: letters"),
    ]
    return pd.concat(feature_groups, axis=1).astype("float32")


def compute_features(words: pd.DataFrame, tagger_file: Path, device: str = "auto") -> pd.DataFrame:
    """Return a row for each word whose `novelty` is not missing, in columns named "kind: feature".

    `words` holds whole sentences: `sentence`, `word`, `lemma`, `word_class` and `novelty`.
    """
    from metaphoricity.models.tagger import resolve_tagger_runtime

    is_rated = words["novelty"].notna()
    is_in_rated_sentence = is_rated.groupby(words["sentence"]).transform("any")
    sentence_words = words.loc[is_in_rated_sentence, ["sentence", "word"]].assign(is_rated=is_rated)
    blocks = sentence_words.groupby(pd.factorize(sentence_words["sentence"])[0] // _SENTENCES_PER_BLOCK)
    tagger_features = [
        _compute_tagger_features(block, tagger_file, resolve_tagger_runtime(device))
        for _, block in track_progress("Novelty features", len(blocks), blocks)
    ]
    return compute_word_features(words[is_rated]).join(pd.concat(tagger_features))


@cached
def _compute_tagger_features(words: pd.DataFrame, tagger_file: Path, runtime: Runtime) -> pd.DataFrame:
    from metaphoricity.models.tagger import run_tagger

    logits, vectors = run_tagger(group_sentences(words), tagger_file, runtime)
    vector_features = pd.DataFrame(vectors, words.index).add_prefix("vector: ")
    return pd.concat([pd.Series(logits, words.index, name=_LOGIT_FEATURE), vector_features], axis=1)[words["is_rated"]]


def fit_weights(features: pd.DataFrame, novelty: pd.Series) -> pd.Series:
    """Fit on standardized features. Return the `intercept`, and each feature's weight on its original scale."""
    from sklearn.linear_model import Ridge

    values = features.to_numpy("float32")
    means, standard_deviations = values.mean(axis=0), values.std(axis=0)
    target_deviations = np.where(features.columns.str.startswith("vector"), VECTOR_SCALE, 1)
    scales = target_deviations / np.where(standard_deviations > 0, standard_deviations, np.inf)
    ridge = Ridge(RIDGE_PENALTY).fit((values - means) * scales.astype("float32"), novelty)
    weights = ridge.coef_ * scales
    names = pd.Index(["intercept", *features.columns], name="feature")
    return pd.Series([ridge.intercept_ - weights @ means, *weights], names, float, "weight")


def apply_weights(features: pd.DataFrame, weights: pd.Series) -> pd.Series:
    """Return the intercept plus each row's weighted sum. `features` may have a subset of the weighted columns."""
    return features.astype(float) @ weights[features.columns] + weights["intercept"]


def select_vector_weights(weights: pd.Series) -> np.ndarray:
    """Return the weights of the tagger's vector, in the order of its dimensions."""
    return weights[weights.index.str.startswith("vector")].to_numpy("float32")


def score_words(words: pd.DataFrame, weights: pd.Series) -> pd.Series:
    """Return each word's novelty, from -1 to 1.

    `words` has `word`, `lemma`, `word_class`, the tagger's `logit`, and `vector_term`: the dot product of the tagger's
    vector with `select_vector_weights(weights)`.
    """
    features = compute_word_features(words).assign(**{_LOGIT_FEATURE: words["logit"]})
    scores = (apply_weights(features, weights) + words["vector_term"]).clip(-1, 1)
    is_function_word = (words["word_class"] == "other") & (features["frequency: form"] >= MIN_FUNCTION_WORD_ZIPF)
    return scores.mask(is_function_word, FUNCTION_WORD_NOVELTY)
