"""Log-probabilities of marked spans under a masked language model."""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from metaphoricity.models.checkpoints import Checkpoint, find_checkpoint
from metaphoricity.models.tokenization import (
    MarkedText,
    TokenizedText,
    get_special_tokens,
    merge_ranges,
    tokenize_with_spans,
    truncate_to_window,
)
from metaphoricity.utils.cache import map_with_cache

if TYPE_CHECKING:
    from metaphoricity.models.network import Network, Runtime


class _Cloze(NamedTuple):
    """One token to predict, and the masked input to predict it from."""

    masked_ids: tuple[int, ...]
    position: int
    token_id: int


def compute_masked_logps(
    groups: Sequence[Sequence[MarkedText]],
    model: str,
    together: bool = False,
    device: str = "auto",
    precision: str = "float32",
) -> list[tuple[list[list[float]], bool]]:
    """Return `(logps, is_truncated)` for each group of variants of one text.

    `logps[variant]` has the natural log-probability of each marked token, or NaN for an unknown token. A token is
    predicted with the later tokens of its word masked too (Kauf & Ivanova 2023), or, if `together`, with all marked
    tokens masked.
    """
    from metaphoricity.models.network import resolve_runtime

    checkpoint = find_checkpoint(model)
    runtime = resolve_runtime(checkpoint.model_type, device, precision)
    return map_with_cache(_score_groups, groups, checkpoint, runtime, together, label=model)


def _score_groups(
    groups: Sequence[Sequence[MarkedText]], checkpoint: Checkpoint, runtime: Runtime, together: bool
) -> list[tuple[list[list[float]], bool]]:
    from metaphoricity.models.network import load_network

    network = load_network(checkpoint, "masked", runtime)
    special_tokens, mask_id = get_special_tokens(network.tokenizer), network.tokenizer.mask_token_id
    group_clozes, truncation_flags = [], []
    for group in groups:
        variants = _tokenize_group(network, group, special_tokens)
        group_clozes.append([_list_clozes(variant, mask_id, together) for variant in variants])
        truncation_flags.append(any(variant.is_truncated for variant in variants))

    logps = _score_clozes(network, list(chain.from_iterable(chain.from_iterable(group_clozes))))
    return [
        ([[logps.get(cloze, math.nan) for cloze in clozes] for clozes in variant_clozes], is_truncated)
        for variant_clozes, is_truncated in zip(group_clozes, truncation_flags, strict=True)
    ]


def _tokenize_group(
    network: Network, group: Sequence[MarkedText], special_tokens: tuple[list[int], list[int]]
) -> list[TokenizedText]:
    variants = [tokenize_with_spans(network.tokenizer, marked) for marked in group]
    slots = [merge_ranges(variant.spans) for variant in variants]
    return truncate_to_window(variants, slots, network.window_size, special_tokens)


def _list_clozes(variant: TokenizedText, mask_id: int, together: bool) -> list[_Cloze]:
    positions = sorted(set(chain.from_iterable(variant.spans)))
    clozes = []
    for index, position in enumerate(positions):
        rest_of_word = [later for later in positions[index:] if variant.word_ids[later] == variant.word_ids[position]]
        masked_ids = list(variant.ids)
        for masked_position in positions if together else rest_of_word:
            masked_ids[masked_position] = mask_id
        clozes.append(_Cloze(tuple(masked_ids), position, variant.ids[position]))
    return clozes


def _score_clozes(network: Network, clozes: Sequence[_Cloze]) -> dict[_Cloze, float]:
    """Return the log-probability of each cloze whose token is in the vocabulary."""
    from metaphoricity.models.network import Query

    # Candidates with equal token counts have the same masked input, which is run once.
    clozes_by_input = defaultdict(list)
    for cloze in clozes:
        if cloze.token_id != network.tokenizer.unk_token_id:
            clozes_by_input[cloze.masked_ids].append(cloze)
    inputs = list(clozes_by_input)

    def score_batch(indices: list[int]) -> list[list[float]]:
        rows = [inputs[index] for index in indices]
        queries = [
            Query(row, cloze.position, cloze.token_id)
            for row, masked_ids in enumerate(rows)
            for cloze in clozes_by_input[masked_ids]
        ]
        logps = iter(network.compute_logps(network.pad_rows(rows), queries))
        return [[next(logps) for _ in clozes_by_input[masked_ids]] for masked_ids in rows]

    logps_by_input = network.map_in_batches(score_batch, list(map(len, inputs)))
    return dict(zip(chain(*clozes_by_input.values()), chain(*logps_by_input), strict=True))
