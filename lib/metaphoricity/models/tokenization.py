"""Tokenize a text, map its marked spans to tokens, and truncate it to a model's context window."""

import functools
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from metaphoricity.utils.errors import InputError

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


class MarkedText(NamedTuple):
    """A text, and the (start, end) character offsets of the spans to score."""

    text: str
    spans: tuple[tuple[int, int], ...]


class TokenizedText(NamedTuple):
    ids: list[int]
    word_ids: list[int | None]  # for each token, the tokenizer's word index
    spans: list[range]  # for each marked span, the positions of its tokens
    is_truncated: bool = False


def tokenize_with_spans(tokenizer: PreTrainedTokenizerBase, marked: MarkedText) -> TokenizedText:
    """Tokenize without adding special tokens. One that occurs in the text, such as [MASK], is treated as text."""
    encoding = tokenizer(marked.text, add_special_tokens=False, return_offsets_mapping=True, split_special_tokens=True)
    token_starts = [start for start, _ in encoding["offset_mapping"]]
    token_ends = [end for _, end in encoding["offset_mapping"]]
    spans = []
    for start, end in marked.spans:
        # In BPE the space before a word belongs to the word, and can be a separate token.
        start_with_space = start - 1 if marked.text[start - 1 : start] == " " else start
        first_token = bisect_right(token_ends, start_with_space)
        spans.append(range(first_token, bisect_left(token_starts, end) if start < end else first_token))
    return TokenizedText(encoding["input_ids"], encoding.word_ids(), spans)


def get_special_tokens(tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], list[int]]:
    """Return the ids that the tokenizer adds before a text, and those that it adds after."""
    encoding = tokenizer("a", return_special_tokens_mask=True)
    text_positions = [position for position, is_special in enumerate(encoding["special_tokens_mask"]) if not is_special]
    return encoding["input_ids"][: text_positions[0]], encoding["input_ids"][text_positions[-1] + 1 :]


@functools.lru_cache(maxsize=1)
def find_boundary_tokens(tokenizer: PreTrainedTokenizerBase, vocab_size: int) -> set[int]:
    """Return the token ids below `vocab_size` that end the preceding word.

    They are the end-of-text token, and those that do not start with a letter, digit or combining mark.
    """
    # Decoding each token after a word makes this independent of how the vocabulary marks spaces (Ġ, ▁ or ##).
    anchor_ids = tokenizer("a", add_special_tokens=False)["input_ids"]
    sequences = [anchor_ids, *([*anchor_ids, token_id] for token_id in range(min(len(tokenizer), vocab_size)))]
    anchor, *texts = tokenizer.batch_decode(sequences, clean_up_tokenization_spaces=False)

    initials = (text.removeprefix(anchor)[:1] for text in texts)
    return {
        token_id
        for token_id, initial in enumerate(initials)
        if token_id == tokenizer.eos_token_id or (initial and unicodedata.category(initial)[0] not in "LNM")
    }


def truncate_to_window(
    variants: Sequence[TokenizedText],
    slots: Sequence[range],
    window_size: int,
    special_tokens: tuple[list[int], list[int]],
) -> list[TokenizedText]:
    """Add `special_tokens` around each variant of one text, and truncate it to `window_size` tokens.

    `slots` has the token range to keep in each variant. All variants keep the same context around their slots.
    """
    prefix_ids, suffix_ids = special_tokens
    slot_length = max(map(len, slots))
    context_length = window_size - len(prefix_ids) - len(suffix_ids) - slot_length
    if context_length < 0:
        raise InputError(f"An expression of {slot_length} tokens does not fit the model's window of {window_size}.")
    available_left = max(slot.start for slot in slots)
    available_right = max(len(variant.ids) - slot.stop for variant, slot in zip(variants, slots, strict=True))
    # Each side gets half of the context, plus what the other side cannot use.
    left_length = min(available_left, max(context_length - context_length // 2, context_length - available_right))
    right_length = context_length - left_length

    truncated_variants = []
    for variant, slot in zip(variants, slots, strict=True):
        start, stop = max(0, slot.start - left_length), slot.stop + right_length
        shift = len(prefix_ids) - start
        truncated_variants.append(
            TokenizedText(
                ids=prefix_ids + variant.ids[start:stop] + suffix_ids,
                word_ids=[None] * len(prefix_ids) + variant.word_ids[start:stop] + [None] * len(suffix_ids),
                spans=[range(max(span.start, start) + shift, min(span.stop, stop) + shift) for span in variant.spans],
                is_truncated=start > 0 or stop < len(variant.ids),
            )
        )
    return truncated_variants


def merge_ranges(spans: Sequence[range]) -> range:
    """Return the smallest range that contains all of `spans`."""
    return range(min(span.start for span in spans), max(span.stop for span in spans))
