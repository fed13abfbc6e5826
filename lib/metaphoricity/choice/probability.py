"""Predictors that choose the more probable candidate under a masked (cloze) or a causal language model."""

import numpy as np
import pandas as pd

from metaphoricity.choice.predictions import TRUNCATED, make_notes, predictions
from metaphoricity.models.causal import compute_causal_logps
from metaphoricity.models.masked import compute_masked_logps
from metaphoricity.models.tokenization import MarkedText
from metaphoricity.stimuli.items import FilledText, fill_candidates
from metaphoricity.stimuli.sentence_pairs import SIDES
from metaphoricity.utils.errors import check_choice

DEFAULT_MASKED_MODEL = "google-bert/bert-base-uncased"
DEFAULT_CAUSAL_MODEL = "openai-community/gpt2"


def predict_cloze(
    items: pd.DataFrame,
    model: str = DEFAULT_MASKED_MODEL,
    mask: str = "differing",
    reduce: str = "sum",
    device: str = "auto",
    precision: str = "float32",
) -> pd.DataFrame:
    """Score each item by the difference of its candidates' log-probabilities, given the text on both sides.

    `mask` is "differing" to mask the words in which the candidates differ, or "expression" to mask all their words
    at once. `reduce` is "sum" or "mean", over the log-probabilities of the masked tokens.
    """
    check_choice("mask", mask, ["differing", "expression"])
    check_choice("reduce", reduce, ["sum", "mean"])
    masks_expression = mask == "expression"
    text_groups = [
        [_mark_cloze_spans(filled, masks_expression) for filled in fill_candidates(item)] for item in items.itertuples()
    ]
    results = compute_masked_logps(text_groups, model, masks_expression, device, precision)
    details: dict[str, np.ndarray] = {}
    for side_index, side in enumerate(SIDES):
        token_logps = [candidate_logps[side_index] for candidate_logps, _ in results]
        details[f"logp_{side}"] = np.array([_reduce_logps(logps, reduce) for logps in token_logps])
        details[f"pieces_{side}"] = np.array(list(map(len, token_logps)))
    score = details["logp_metaphorical"] - details["logp_literal"]
    is_truncated = np.array([truncated for _, truncated in results])
    notes = make_notes({TRUNCATED: is_truncated, "the model cannot spell a candidate": np.isnan(score)})
    return predictions(items, "cloze", score, **details, notes=notes)


def _mark_cloze_spans(filled: FilledText, masks_expression: bool) -> MarkedText:
    return MarkedText(filled.text, (filled.span,) if masks_expression else filled.differing)


def _reduce_logps(logps: list[float], reduce: str) -> float:
    """Return the sum or the mean of `logps`, or NaN for a candidate with no tokens."""
    if not logps:
        return np.nan
    return float(np.sum(logps) if reduce == "sum" else np.mean(logps))


def predict_causal(
    items: pd.DataFrame,
    model: str = DEFAULT_CAUSAL_MODEL,
    sides: str = "prefix",
    device: str = "auto",
    precision: str = "float32",
) -> pd.DataFrame:
    """Score each item by the difference of its candidates' log-probabilities as continuations of `before`.

    The score is the sum of `score_verb` (the expression up to its last differing word), `score_rest` (its remaining
    words) and, with `sides="both"`, `score_after` (the text after the slot). The first two do not depend on `after`.
    """
    check_choice("sides", sides, ["prefix", "both"])
    model_items = items if sides == "both" else items.assign(after="")
    text_groups = [list(map(_mark_causal_spans, fill_candidates(item))) for item in model_items.itertuples()]
    results = compute_causal_logps(text_groups, model, device, precision)
    span_logps = np.array([logps for logps, _ in results])  # shape (items, candidates, spans)
    metaphorical, literal = span_logps[:, 0], span_logps[:, 1]
    span_scores = metaphorical - literal
    return predictions(
        items,
        "causal",
        span_scores.sum(axis=1),
        logp_metaphorical=metaphorical.sum(axis=1),
        logp_literal=literal.sum(axis=1),
        score_verb=span_scores[:, 0],
        score_rest=span_scores[:, 1],
        score_after=span_scores[:, 2] if sides == "both" else np.nan,
        notes=make_notes({TRUNCATED: [truncated for _, truncated in results]}),
    )


def _mark_causal_spans(filled: FilledText) -> MarkedText:
    """Mark three consecutive spans: the expression through its verb, the rest of it, and the text after it."""
    start, end = filled.span
    verb_end = filled.differing[-1][1]
    return MarkedText(filled.text, ((start, verb_end), (verb_end, end), (end, len(filled.text))))


def select_prefix_scores(causal: pd.DataFrame) -> pd.DataFrame:
    """Return the predictions for `sides="prefix"` from any result of `predict_causal`."""
    return predictions(causal, "causal", causal["score_verb"] + causal["score_rest"])


def select_verb_scores(causal: pd.DataFrame) -> pd.DataFrame:
    """Return predictions from the `score_verb` of `predict_causal`, which excludes the expression's later words."""
    return predictions(causal, "causal", causal["score_verb"])


def split_by_sides(causal: pd.DataFrame, sides: str) -> dict[str, pd.DataFrame]:
    """Return the prediction tables that a result of `predict_causal` with these `sides` contains, by predictor name."""
    tables = {"causal, prefix": select_prefix_scores(causal)}
    if sides == "both":
        tables["causal, both sides"] = causal
    return tables
