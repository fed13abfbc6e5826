"""The features of the combined predictor. An item's features do not depend on any other item."""

from collections.abc import Collection
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from metaphoricity.choice.context import keep_sentences, remove_context
from metaphoricity.choice.frames import estimate_pair_bias
from metaphoricity.choice.frequency import predict_frequency
from metaphoricity.choice.probability import predict_causal, predict_cloze
from metaphoricity.nlp.pipeline import split_prefixes
from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.stimuli.expressions import add_expressions
from metaphoricity.stimuli.items import fill_candidates
from metaphoricity.tagging.metaphors import tag_texts

EXTRAS = ("corpus frames", "tagger")  # the optional feature groups
_CAUSAL_SENTENCE_COUNT = 2  # preceding sentences in the causal model's input
_MIN_PROBABILITY = 1e-4  # keeps the tagger's log-odds finite


class FeatureConfig(NamedTuple):
    """The models and optional feature groups that `compute_features` uses."""

    causal_model: str
    masked_model: str
    extras: Collection[str] = EXTRAS
    masked_sentences: int = 1  # preceding sentences in the masked model's input; -1 for all


def compute_features(
    items: pd.DataFrame,
    counts: pd.DataFrame,
    config: FeatureConfig,
    sides: str = "both",
    device: str = "auto",
    precision: str = "bfloat16",
) -> pd.DataFrame:
    """Return a row for each item, with columns named `<group>: <feature>`.

    The groups `after` and `cloze` use the text after the slot, and are computed only if `sides="both"`.
    """
    items = add_expressions(items if sides == "both" else items.assign(after="")).reset_index(drop=True)
    score_causal = partial(predict_causal, model=config.causal_model, device=device, precision=precision)
    score_cloze = partial(predict_cloze, model=config.masked_model, device=device, precision=precision)

    causal = score_causal(keep_sentences(items, _CAUSAL_SENTENCE_COUNT), sides=sides)
    features = {
        "causal: verb": causal["score_verb"],
        "causal: rest of the expression": causal["score_rest"],
        "causal: candidates alone": score_causal(remove_context(items))["score"],
        "causal: neutral frames": estimate_pair_bias(items, score_causal),
    }
    if "corpus frames" in config.extras:
        features["causal: corpus frames"] = estimate_pair_bias(items, score_causal, counts)
    features |= compute_count_features(items, counts)

    if sides == "both":
        cloze_items = items if config.masked_sentences < 0 else keep_sentences(items, config.masked_sentences)
        features["after: causal"] = causal["score_after"]
        features["cloze: in context"] = score_cloze(cloze_items)["score"]
        features["cloze: neutral frames"] = estimate_pair_bias(items, score_cloze)
        if "corpus frames" in config.extras:
            features["cloze: corpus frames"] = estimate_pair_bias(items, score_cloze, counts)

    if "tagger" in config.extras:
        features["tagger: metaphors before"] = compute_preceding_metaphor_share(items, device)
        log_odds = _compute_candidate_log_odds(items.assign(after=""), device)
        features["tagger: metaphorical verb"], features["tagger: literal verb"] = log_odds.T
    return pd.DataFrame(features)


def compute_count_features(items: pd.DataFrame, counts: pd.DataFrame) -> dict[str, pd.Series]:
    """Return log ratios of the candidates' counts. They are NaN where `counts` lacks a verb, such as *be*."""
    frequencies = predict_frequency(items, counts)
    has_both_verbs = (frequencies["verb_count_metaphorical"] > 0) & (frequencies["verb_count_literal"] > 0)
    ratios = {}
    for name, column in {"counts: verb with argument": "count", "counts: verb": "verb_count"}.items():
        log_ratio = np.log1p(frequencies[f"{column}_metaphorical"]) - np.log1p(frequencies[f"{column}_literal"])
        ratios[name] = log_ratio.where(has_both_verbs)
    return ratios


def select_feature_columns(features: pd.DataFrame, sides: str, extras: Collection[str] = EXTRAS) -> pd.DataFrame:
    """Return the columns of `features` that `compute_features` produces for these `sides` and `extras`."""
    omitted_extras = set(EXTRAS) - set(extras)
    columns = [name for name in features.columns if not any(extra in name for extra in omitted_extras)]
    if sides == "prefix":
        columns = [name for name in columns if not name.startswith(("after:", "cloze:"))]
    return features[columns]


def compute_preceding_metaphor_share(items: pd.DataFrame, device: str = "auto") -> np.ndarray:
    """Return the share of words tagged as metaphors in the sentences before the slot's, or NaN if there are none.

    The item's two verbs are excluded, so that repeating one does not affect the share.
    """
    preceding_texts = [" ".join(sentences[:-1]) for sentences in split_prefixes(items["before"])]
    words = tag_texts(dict(enumerate(preceding_texts)), device)
    verb_keys = add_expressions(items)[["verb_metaphorical", "verb_literal"]].map(make_spelling_key).to_numpy()
    lemma_keys = words["lemma"].map(make_spelling_key).to_numpy()
    item_indices = words["text"].to_numpy(int)
    is_candidate_verb = (verb_keys[item_indices] == lemma_keys[:, None]).any(axis=1)
    shares = words[~is_candidate_verb].groupby("text")["metaphor"].mean()
    return shares.reindex(range(len(items))).to_numpy(float)


def _compute_candidate_log_odds(items: pd.DataFrame, device: str) -> np.ndarray:
    """Return the tagger's highest log-odds among each candidate's differing words, with shape (items, 2)."""
    candidates = [filled for item in keep_sentences(items, 0).itertuples() for filled in fill_candidates(item)]
    words = tag_texts(dict(enumerate(filled.text for filled in candidates)), device)
    verb_spans = np.array([(filled.differing[0][0], filled.differing[-1][1]) for filled in candidates])
    verb_starts, verb_ends = verb_spans[words["text"].to_numpy(int)].T
    verb_words = words[(words["end"] > verb_starts) & (words["start"] < verb_ends)]
    maxima = verb_words.groupby("text")["metaphoricity"].max().reindex(range(len(candidates)))
    probabilities = maxima.clip(_MIN_PROBABILITY, 1 - _MIN_PROBABILITY).to_numpy(float).reshape(-1, 2)
    return np.log(probabilities / (1 - probabilities))
