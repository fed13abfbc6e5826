"""Log-probabilities of marked spans under a causal language model."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from os.path import commonprefix
from typing import TYPE_CHECKING, NamedTuple

from metaphoricity.models.checkpoints import Checkpoint, find_checkpoint
from metaphoricity.models.tokenization import (
    MarkedText,
    TokenizedText,
    find_boundary_tokens,
    merge_ranges,
    tokenize_with_spans,
    truncate_to_window,
)
from metaphoricity.utils.cache import map_with_cache

if TYPE_CHECKING:
    from transformers import Cache

    from metaphoricity.models.network import Network, Query, Runtime

_TYPICAL_SUFFIX_LENGTH = 8  # tokens after the shared prefix


class _Term(NamedTuple):
    """One term of a span's score: `sign` times the log-probability of `target` at `position`."""

    position: int
    target: int  # a token id, or BOUNDARY
    sign: int = 1


def compute_causal_logps(
    groups: Sequence[Sequence[MarkedText]],
    model: str,
    device: str = "auto",
    precision: str = "float32",
    whole_words: bool = False,
) -> list[tuple[list[list[float]], bool]]:
    """Return `(logps, is_truncated)` for each group of variants of one text.

    `logps[variant][span]` is the span's natural log-probability given the text before it, or 0 for an empty span.
    A variant's spans are consecutive. The last is the right context, which may be empty or truncated.

    By default a span is scored as a token sequence, so *gall* includes *gallery*. With `whole_words` it is scored as
    complete words (Oh & Schuler 2024; Pimentel & Meister 2024): the log-probability of a word boundary after the span
    is added, and that of the boundary before it is subtracted. A boundary is any token that does not continue a word.
    """
    from metaphoricity.models.network import resolve_runtime

    checkpoint = find_checkpoint(model)
    runtime = resolve_runtime(checkpoint.model_type, device, precision)
    return map_with_cache(_score_groups, groups, checkpoint, runtime, whole_words, label=model)


def _score_groups(
    groups: Sequence[Sequence[MarkedText]], checkpoint: Checkpoint, runtime: Runtime, whole_words: bool
) -> list[tuple[list[list[float]], bool]]:
    from metaphoricity.models.network import load_network

    network = load_network(checkpoint, "causal", runtime)
    vocab_size = network.model.config.get_text_config().vocab_size
    boundaries = find_boundary_tokens(network.tokenizer, vocab_size) if whole_words else set()
    tokenized_groups = [_tokenize_group(network, group) for group in groups]

    def score_batch(indices: list[int]) -> list[list[list[float]]]:
        batch = [tokenized_groups[index] for index in indices]
        if network.has_fast_path:
            return _score_batch(network, batch, boundaries)
        return [[_score_batch(network, [[variant]], boundaries)[0][0] for variant in group] for group in batch]

    # The shared prefix accounts for nearly all of the computation, so batches are formed by its length.
    lengths = [_count_shared_tokens(group) + _TYPICAL_SUFFIX_LENGTH for group in tokenized_groups]
    return [
        (logps, any(variant.is_truncated for variant in group))
        for logps, group in zip(network.map_in_batches(score_batch, lengths), tokenized_groups, strict=True)
    ]


def _tokenize_group(network: Network, group: Sequence[MarkedText]) -> list[TokenizedText]:
    tokenizer = network.tokenizer
    start_id = tokenizer.eos_token_id if tokenizer.bos_token_id is None else tokenizer.bos_token_id
    variants = [tokenize_with_spans(tokenizer, marked) for marked in group]
    slots = [merge_ranges(variant.spans[:-1]) for variant in variants]
    return truncate_to_window(variants, slots, network.window_size, ([start_id], []))


def _count_shared_tokens(variants: Sequence[TokenizedText]) -> int:
    """Return the length of the variants' common prefix, up to the first position whose output is needed."""
    return len(commonprefix([variant.ids[: variant.spans[0].start - 1] for variant in variants]))


def _score_batch(
    network: Network, groups: Sequence[Sequence[TokenizedText]], boundaries: set[int]
) -> list[list[list[float]]]:
    """Return log-probabilities indexed by group, variant and span."""
    variants = list(chain.from_iterable(groups))
    prefix_length = min(map(_count_shared_tokens, groups)) if network.has_fast_path else 0
    stop = -1 if network.has_fast_path and not boundaries else None  # only a boundary is predicted from the last token
    # Padding is on the right and attention is causal, so no attention mask is needed.
    inputs = {"input_ids": network.pad_rows([variant.ids[prefix_length:stop] for variant in variants])["input_ids"]}
    if prefix_length:
        inputs |= _encode_prefixes(network, groups, prefix_length)

    terms = [_list_span_terms(variant, boundaries) for variant in variants]
    logps = iter(network.compute_logps(inputs, _list_queries(terms, prefix_length), boundaries))
    variant_scores = (_sum_terms(variant_terms, logps) for variant_terms in terms)
    return [list(islice(variant_scores, len(group))) for group in groups]


def _list_queries(terms: list[list[list[_Term]]], prefix_length: int) -> list[Query]:
    """Return a query for each term, at the preceding position of an input that lacks the shared prefix."""
    from metaphoricity.models.network import Query

    return [
        Query(row, term.position - 1 - prefix_length, term.target)
        for row, variant_terms in enumerate(terms)
        for term in chain.from_iterable(variant_terms)
    ]


def _encode_prefixes(network: Network, groups: Sequence[Sequence[TokenizedText]], length: int) -> dict[str, Cache]:
    """Run each group's first `length` tokens once. Return the key-value cache, a row per variant, as a model input."""
    prefix_ids = network.to_tensor([group[0].ids[:length] for group in groups])
    output = network.forward({"input_ids": prefix_ids}, [], use_cache=True)
    # The argument's name differs between releases of transformers, which silently ignores a wrong one.
    [(name, cache)] = [(name, value) for name, value in output.items() if hasattr(value, "reorder_cache")]
    cache.reorder_cache(network.to_tensor([row for row, group in enumerate(groups) for _ in group]))
    return {name: cache}


def _list_span_terms(variant: TokenizedText, boundaries: set[int]) -> list[list[_Term]]:
    """Return the terms of each span's score. A token that overlaps two spans belongs to the first."""
    terms, previous_stop = [], 0
    for marked_span in variant.spans:
        span = range(max(marked_span.start, previous_stop), marked_span.stop)
        span_terms = [_Term(position, variant.ids[position]) for position in span]
        if span and boundaries:
            span_terms += _list_boundary_terms(variant.ids, span, boundaries)
        if span:
            previous_stop = span.stop
        terms.append(span_terms)
    return terms


def _list_boundary_terms(ids: list[int], span: range, boundaries: set[int]) -> list[_Term]:
    """Return the terms that turn the score of a span's tokens into that of its words."""
    from metaphoricity.models.network import BOUNDARY

    terms = [_Term(span.start, BOUNDARY, sign=-1)] if ids[span.start] in boundaries else []
    if span.stop == len(ids) or ids[span.stop] in boundaries:
        terms.append(_Term(span.stop, BOUNDARY))
    return terms


def _sum_terms(variant_terms: list[list[_Term]], logps: Iterator[float]) -> list[float]:
    """Return each span's score, consuming one of `logps` for each term."""
    return [sum(term.sign * next(logps) for term in span_terms) for span_terms in variant_terms]
