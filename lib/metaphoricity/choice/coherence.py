"""The coherence predictor, which chooses the expression that is more similar to the preceding words."""

import numpy as np
import pandas as pd

from metaphoricity.choice.predictions import NO_ARGUMENT, TRUNCATED, make_notes, predictions
from metaphoricity.choice.probability import DEFAULT_MASKED_MODEL
from metaphoricity.models.embeddings import compute_span_cosines
from metaphoricity.models.tokenization import MarkedText
from metaphoricity.nlp.spans import find_word_spans
from metaphoricity.stimuli.expressions import parse_expressions
from metaphoricity.stimuli.items import fill_candidates
from metaphoricity.stimuli.sentence_pairs import SIDES


def predict_coherence(
    items: pd.DataFrame,
    model: str = DEFAULT_MASKED_MODEL,
    layer: int = -1,
    pooling: str = "mean",
    device: str = "auto",
) -> pd.DataFrame:
    """Score each item by the metaphorical candidate's weight minus the literal candidate's.

    A weight is the mean cosine between the preceding words and the candidate's verb and argument. A word's vector
    is the `pooling` of its tokens' hidden states in `layer`.
    """
    texts = mark_coherence_spans(items)
    cosine_matrices = compute_span_cosines(texts, model, layer, pooling, device)
    weights = [np.nanmean(cosines) if np.isfinite(cosines).any() else np.nan for cosines in cosine_matrices]
    metaphorical, literal = np.reshape(weights, (-1, 2)).T
    candidate_masks = {
        NO_ARGUMENT: [target_count < 2 for _, target_count in texts],
        "no other word comes before the slot": [cosines.size == 0 for cosines in cosine_matrices],
        TRUNCATED: [bool(np.isnan(cosines).any()) for cosines in cosine_matrices],
    }
    item_masks = {note: np.reshape(mask, (-1, 2)).any(axis=1) for note, mask in candidate_masks.items()}
    return predictions(
        items,
        "coherence",
        metaphorical - literal,
        weight_metaphorical=metaphorical,
        weight_literal=literal,
        notes=make_notes(item_masks),
    )


def build_coherence_graph(
    items: pd.DataFrame,
    model: str = DEFAULT_MASKED_MODEL,
    layer: int = -1,
    pooling: str = "mean",
    device: str = "auto",
) -> pd.DataFrame:
    """Return a row for each edge: id, side, the `preceding` word, its position, the expression's `word`, and cosine."""
    texts = mark_coherence_spans(items)
    cosine_matrices = compute_span_cosines(texts, model, layer, pooling, device)
    candidates = [(item_id, side) for item_id in items["id"] for side in SIDES]
    edges = []
    for (item_id, side), (marked, target_count), cosines in zip(candidates, texts, cosine_matrices, strict=True):
        words = [marked.text[start:end] for start, end in marked.spans]
        target_words = words[-target_count:]
        for (position, target_index), cosine in np.ndenumerate(cosines):
            edges.append((item_id, side, position, words[position], target_words[target_index], cosine))
    return pd.DataFrame(edges, columns=["id", "side", "position", "preceding", "word", "cosine"])


def mark_coherence_spans(items: pd.DataFrame) -> list[tuple[MarkedText, int]]:
    """Return (marked text, target count) for each item's metaphorical and then its literal candidate.

    The text stops at the end of the expression. Its spans are the preceding words, followed by the targets: the verb
    and, if there is one, its argument.
    """
    texts = []
    for item, parsed in zip(items.itertuples(), parse_expressions(items).itertuples(), strict=True):
        for side, filled in zip(SIDES, fill_candidates(item), strict=True):
            slot_start, slot_end = filled.span
            relative_spans = np.reshape(getattr(parsed, f"spans_{side}"), (-1, 2))
            targets = [(slot_start + int(start), slot_start + int(end)) for start, end in relative_spans]
            preceding = [span for span in find_word_spans(filled.text[:slot_start]) if span not in targets]
            text_end = max(slot_end, *(end for _, end in targets))
            texts.append((MarkedText(filled.text[:text_end], (*preceding, *targets)), len(targets)))
    return texts
