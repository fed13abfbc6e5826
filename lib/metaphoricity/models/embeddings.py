"""Cosine similarities between the contextual embeddings of marked spans."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from metaphoricity.models.checkpoints import Checkpoint, find_checkpoint
from metaphoricity.models.tokenization import (
    MarkedText,
    get_special_tokens,
    merge_ranges,
    tokenize_with_spans,
    truncate_to_window,
)
from metaphoricity.utils.cache import map_with_cache
from metaphoricity.utils.errors import InputError, check_choice

if TYPE_CHECKING:
    from metaphoricity.models.network import Network, Runtime

POOLINGS = {
    "mean": lambda states: states.mean(0),
    "first": lambda states: states[0],
    "max": lambda states: states.max(0),
}


def compute_span_cosines(
    texts: Sequence[tuple[MarkedText, int]],
    model: str,
    layer: int = -1,
    pooling: str = "mean",
    device: str = "auto",
) -> list[np.ndarray]:
    """Return a matrix of cosines for each `(text, target_count)`.

    The text's last `target_count` spans are the columns, and its other spans the rows. The model's window is centred
    on the targets, and a span outside it gets NaN.
    """
    from metaphoricity.models.network import resolve_runtime

    check_choice("pooling", pooling, POOLINGS)
    checkpoint = find_checkpoint(model)
    runtime = resolve_runtime(checkpoint.model_type, device)
    cosines = map_with_cache(_compute_cosines, texts, checkpoint, runtime, layer, pooling, label=model)
    return list(map(np.array, cosines))


def _compute_cosines(
    texts: Sequence[tuple[MarkedText, int]], checkpoint: Checkpoint, runtime: Runtime, layer: int, pooling: str
) -> list[list[list[float]]]:
    from metaphoricity.models.network import load_network

    network = load_network(checkpoint, "encoder", runtime)
    layer_count = network.model.config.get_text_config().num_hidden_layers
    if not -layer_count - 1 <= layer <= layer_count:
        raise InputError(
            f"`layer` must be from {-layer_count - 1} to {layer_count} for model={checkpoint.name!r}, got {layer}."
        )
    return [
        (vectors[:-target_count] @ vectors[-target_count:].T).tolist()
        for vectors, (_, target_count) in zip(_embed_spans(network, texts, layer, pooling), texts, strict=True)
    ]


def _embed_spans(
    network: Network, texts: Sequence[tuple[MarkedText, int]], layer: int, pooling: str
) -> list[np.ndarray]:
    """Return a matrix for each text, with a unit vector for each span."""
    special_tokens = get_special_tokens(network.tokenizer)
    tokenized_texts = []
    for marked, target_count in texts:
        tokenized = tokenize_with_spans(network.tokenizer, marked)
        slot = merge_ranges(tokenized.spans[-target_count:])
        tokenized_texts += truncate_to_window([tokenized], [slot], network.window_size, special_tokens)

    def embed_batch(indices: list[int]) -> list[np.ndarray]:
        batch = [tokenized_texts[index] for index in indices]
        positions = [(row, position) for row, text in enumerate(batch) for span in text.spans for position in span]
        inputs = network.pad_rows([text.ids for text in batch])
        batch_states = network.forward(inputs, positions, output_hidden_states=True).hidden_states[layer].cpu().numpy()
        if batch_states.shape[:2] != inputs["input_ids"].shape:
            raise InputError(f"layer={layer} of this model does not have one vector per token. Choose another layer.")
        return [_pool_spans(states, text.spans, pooling) for states, text in zip(batch_states, batch, strict=True)]

    return network.map_in_batches(embed_batch, [len(text.ids) for text in tokenized_texts])


def _pool_spans(states: np.ndarray, spans: Sequence[range], pooling: str) -> np.ndarray:
    missing_vector = np.full(states.shape[1], np.nan)
    vectors = np.array([POOLINGS[pooling](states[span]) if span else missing_vector for span in spans])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
