"""Load the reference corpus's noun vectors, train vectors on counts or a corpus, and look up words in them."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metaphoricity.corpora.chunks import Corpus
from metaphoricity.corpora.counting import count_noun_contexts
from metaphoricity.datasets import shipped
from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.pom_index.skipgram import DIMENSION_COUNT, extract_slot_contexts, train_skipgram
from metaphoricity.utils.errors import check_gensim

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


def load_reference_vectors() -> KeyedVectors:
    return _to_keyed_vectors(shipped.read_vectors())


def train_vectors(
    counts: pd.DataFrame, corpus: Corpus | None = None, dimension_count: int = DIMENSION_COUNT
) -> KeyedVectors:
    """Train skip-gram vectors for the nouns of `counts` (verb, subject, object, count).

    With the `corpus` that was counted, a noun's contexts are all its dependencies there. Any other noun has only
    the verbs whose subject or object it is.
    """
    noun_contexts = extract_slot_contexts(counts)
    if corpus is not None:
        parsed_contexts = count_noun_contexts(corpus)
        is_parsed = noun_contexts["noun"].isin(parsed_contexts["noun"].unique())
        noun_contexts = pd.concat([parsed_contexts, noun_contexts[~is_parsed]])
    return _to_keyed_vectors(train_skipgram(noun_contexts, dimension_count))


def _to_keyed_vectors(table: pd.DataFrame) -> KeyedVectors:
    check_gensim()
    from gensim.models import KeyedVectors

    vectors = KeyedVectors(table.shape[1])
    vectors.add_vectors(list(table.index), table.to_numpy("float32"))
    return vectors


def find_vector_rows(words: pd.Series, vectors: KeyedVectors) -> np.ndarray:
    """Return each word's row index in `vectors`, falling back on another spelling or letter case, or -1."""
    word_indices, unique_words = pd.factorize(words)
    row_by_word = {word: vectors.key_to_index.get(word, -1) for word in unique_words.tolist()}
    if missing_words := [word for word, row in row_by_word.items() if row < 0 and word]:
        row_by_key: dict[str, int] = {}
        for row, word in enumerate(vectors.index_to_key):
            row_by_key.setdefault(make_spelling_key(word), row)
        row_by_word |= {word: row_by_key.get(make_spelling_key(word), -1) for word in missing_words}
    return np.fromiter(row_by_word.values(), int)[word_indices]
