"""From raw texts to a row for each word, a block of passages at a time."""

import warnings
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from metaphoricity.datasets import shipped
from metaphoricity.nlp.alignment import AlignedText
from metaphoricity.nlp.normalization import normalize_text
from metaphoricity.nlp.spans import WORD
from metaphoricity.tagging import novelty, words
from metaphoricity.tagging.evaluation import Calibration
from metaphoricity.utils.cache import cached
from metaphoricity.utils.progress import track_progress

if TYPE_CHECKING:
    from metaphoricity.models.network import Runtime

COLUMNS = ["text", "sentence", "start", "end", "word", "lemma", "word_class", "metaphoricity", "metaphor", "novelty"]
_BLOCK_SIZE = 40_000  # characters; an interrupted run loses at most one block


class _Passage(NamedTuple):
    text_index: int
    start: int  # in the normalized text
    content: str


def tag_texts[Id: Hashable](texts: Mapping[Id, str], device: str = "auto") -> pd.DataFrame:
    """Return `COLUMNS` for each word of `texts`. `text` is its text's key, and its offsets are into the source text.

    Every word has a `novelty`: the one that it would have as a metaphor.
    """
    normalized = list(map(normalize_text, texts.values()))
    table = _tag_normalized_texts([aligned.text for aligned in normalized], device)
    calibration = Calibration(**shipped.read_calibration())
    probability = calibration.compute_probabilities(table["logit"])
    return _align_with_sources(table, normalized, list(texts.values())).assign(
        text=pd.Series(list(texts)).take(table["text"]).reset_index(drop=True),
        sentence=table["sentence"] - table.groupby("text")["sentence"].transform("first"),
        metaphoricity=probability,
        metaphor=probability >= calibration.threshold,
    )[COLUMNS]


def list_exclusions[Id: Hashable](texts: Mapping[Id, str]) -> pd.DataFrame:
    """Return text, reason, passages, words and an example for what `tag_texts` does not count, such as URLs."""
    rows = []
    for text_id, text in texts.items():
        for reason, start, end in normalize_text(text).exclusions:
            rows.append((text_id, reason, len(WORD.findall(text, start, end)), " ".join(text[start:end].split())[:80]))
    passages = pd.DataFrame(rows, columns=["text", "reason", "words", "example"])
    by_reason = passages.groupby(["text", "reason"], sort=False, as_index=False)
    return by_reason.agg(passages=("words", "size"), words=("words", "sum"), example=("example", "first"))


def report_exclusions[Id: Hashable](texts: Mapping[Id, str]) -> dict[str, int]:
    """Warn about what `tag_texts` does not count, and return the number of such words for each reason."""
    word_counts, descriptions = {}, []
    for reason, rows in list_exclusions(texts).groupby("reason", sort=False):
        word_counts[reason] = int(rows["words"].sum())
        text_ids = ", ".join(map(str, rows["text"][:5])) + (f" and {len(rows) - 5:,} more" if len(rows) > 5 else "")
        descriptions.append(f"{reason} (words: {word_counts[reason]:,}; texts: {text_ids})")
    if descriptions:
        warnings.warn(f"Not counted: {'; '.join(descriptions)}.", stacklevel=3)
    return word_counts


def _tag_normalized_texts(texts: list[str], device: str) -> pd.DataFrame:
    """Return the words with `logit` and `novelty`. `text` is an index, and sentences are numbered across texts."""
    from metaphoricity.models.tagger import resolve_tagger_runtime

    runtime = resolve_tagger_runtime(device)
    weights, parts, sentence_count = shipped.read_novelty_weights(), [], 0
    projection = novelty.select_vector_weights(weights)
    with track_progress("Finding metaphors", sum(map(len, texts)), unit="B") as bar:
        for block in _split_into_blocks(texts):
            part = _tag_passages([passage.content for passage in block], shipped.TAGGER, projection, runtime)
            part["novelty"] = novelty.score_words(part, weights)
            part["text"] = np.array([passage.text_index for passage in block], int)[part["passage"]]
            part[["start", "end"]] += np.array([passage.start for passage in block], int)[part["passage"]][:, None]
            parts.append(part.assign(sentence=part["sentence"] + sentence_count))
            sentence_count += part["sentence"].nunique()
            bar.update(sum(len(passage.content) for passage in block))
        bar.update(bar.total - bar.n)
    return pd.concat(parts, ignore_index=True)


def _align_with_sources(table: pd.DataFrame, normalized: list[AlignedText], sources: list[str]) -> pd.DataFrame:
    """Map the offsets to `sources`. A word that differs only in letter case or apostrophe keeps its source form."""
    starts, ends = table["start"].to_numpy(copy=True), table["end"].to_numpy(copy=True)
    for text_index, rows in table.groupby("text").indices.items():
        starts[rows], ends[rows] = normalized[text_index].map_to_source(starts[rows], ends[rows])
    forms = [
        sources[text_index][start:end] if end - start == len(word) else word
        for text_index, start, end, word in zip(table["text"], starts, ends, table["word"], strict=True)
    ]
    return table.assign(start=starts, end=ends, word=pd.Series(forms, dtype="str"))


def _split_into_blocks(texts: list[str]) -> Iterator[list[_Passage]]:
    """A text that does not fit in the current block begins a new one, so that its cache keys depend on it alone."""
    block: list[_Passage] = []
    size = 0
    for text_index, text in enumerate(texts):
        for passage_index, (start, end) in enumerate(words.find_passages(text)):
            if block and size + (end - start if passage_index else len(text)) > _BLOCK_SIZE:
                yield block
                block, size = [], 0
            block.append(_Passage(text_index, start, text[start:end]))
            size += end - start
    yield block


@cached
def _tag_passages(passages: list[str], tagger: Path, projection: np.ndarray, runtime: Runtime) -> pd.DataFrame:
    from metaphoricity.models.tagger import run_tagger

    tokens = words.tokenize_passages(passages)
    tokens["logit"], tokens["vector_term"] = run_tagger(words.group_sentences(tokens), tagger, runtime, projection)
    tokens = tokens[words.is_alphanumeric(tokens)].reset_index(drop=True)
    return tokens.assign(sentence=pd.factorize(tokens["sentence"])[0])
