"""Sequence packing for the tagger: several sentences share a fixed-length row, so batches need almost no padding."""

import re
from collections.abc import Sequence
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

ROW_LENGTH = 128  # tokens per row
_CONTEXT_LENGTH = 24  # tokens on each side of the labelled part of a window, in a sentence longer than a row
_MAX_TOKENS_PER_WORD = 12
_UNLABELLED = -1
_NO_LEADING_SPACE = re.compile(r"[,.;:!?)\]%]+|'(s|d|m|re|ve|ll)|n't", re.IGNORECASE)
_CANONICAL_PUNCTUATION = dict.fromkeys(["'", "`", "``", "''"], '"') | dict.fromkeys(["--", "–"], "—") | {"…": "..."}


class Window(NamedTuple):
    """A sentence, or part of a long one, between special tokens."""

    ids: list[int]
    words: list[int]  # for each token, its word's index across all sentences, or -1 if the token is only context


class Batch(NamedTuple):
    """Arrays of shape (rows, `ROW_LENGTH`)."""

    ids: np.ndarray
    positions: np.ndarray  # each token's position in its window
    windows: np.ndarray  # a token attends only to those in its row with the same value
    words: np.ndarray  # as in `Window`


def make_windows(tokenizer: PreTrainedTokenizerBase, sentences: Sequence[Sequence[str]]) -> list[Window]:
    """Tokenize sentences of words into windows of at most `ROW_LENGTH` tokens. Each word is labelled in exactly one."""
    ids_by_word = _tokenize_words(tokenizer, list({word for sentence in sentences for word in sentence}))
    windows, word_count = [], 0
    for sentence in sentences:
        ids = [token_id for word in sentence for token_id in ids_by_word[word]]
        word_indices = [index for index, word in enumerate(sentence, word_count) for _ in ids_by_word[word]]
        windows += _split_sentence(tokenizer, ids, word_indices)
        word_count += len(sentence)
    return windows


def pack_batches(windows: Sequence[Window], rows_per_batch: int) -> list[Batch]:
    """Pack windows into rows by best fit: each goes in the fullest row with enough capacity."""
    rows: list[list[Window]] = []
    rows_by_capacity: list[list[list[Window]]] = [[] for _ in range(ROW_LENGTH + 1)]
    for window in windows:
        capacity = next(
            (capacity for capacity in range(len(window.ids), ROW_LENGTH) if rows_by_capacity[capacity]), ROW_LENGTH
        )
        if capacity == ROW_LENGTH:
            rows.append(row := [])
        else:
            row = rows_by_capacity[capacity].pop()
        row.append(window)
        rows_by_capacity[capacity - len(window.ids)].append(row)
    return [_build_batch(batch_rows) for batch_rows in batched(rows, rows_per_batch, strict=False)]


def _tokenize_words(tokenizer: PreTrainedTokenizerBase, words: list[str]) -> dict[str, list[int]]:
    """Return each word's token ids. Spacing depends on the word alone, so all text sources are tokenized alike."""
    if not words:
        return {}
    texts = [
        word if _NO_LEADING_SPACE.fullmatch(word) else f" {_CANONICAL_PUNCTUATION.get(word, word)}" for word in words
    ]
    encodings = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    return {word: ids[:_MAX_TOKENS_PER_WORD] for word, ids in zip(words, encodings, strict=True)}


def _split_sentence(tokenizer: PreTrainedTokenizerBase, ids: list[int], word_indices: list[int]) -> list[Window]:
    """Return overlapping windows, each of which has the tokens `left:right` and labels `start:end`."""
    windows, start = [], 0
    while start < len(ids):
        left = max(0, start - _CONTEXT_LENGTH)
        right = min(len(ids), left + ROW_LENGTH - 2)
        # `end` moves back to the first token of a word, so no word is split between windows.
        end = right if right == len(ids) else word_indices.index(word_indices[right - _CONTEXT_LENGTH], start)
        labels = [_UNLABELLED] * (1 + start - left) + word_indices[start:end] + [_UNLABELLED] * (1 + right - end)
        windows.append(Window([tokenizer.bos_token_id, *ids[left:right], tokenizer.eos_token_id], labels))
        start = end
    return windows


def _build_batch(rows: Sequence[list[Window]]) -> Batch:
    shape = len(rows), ROW_LENGTH
    batch = Batch(np.full(shape, 0), np.full(shape, 0), np.full(shape, -1), np.full(shape, _UNLABELLED))
    for row_index, row in enumerate(rows):
        start = 0
        for window in row:
            cells = row_index, slice(start, start + len(window.ids))
            batch.ids[cells] = window.ids
            batch.positions[cells] = range(len(window.ids))
            batch.windows[cells] = start
            batch.words[cells] = window.words
            start += len(window.ids)
    return batch
