"""Noun vectors by skip-gram with negative sampling over dependency contexts (Levy & Goldberg 2014)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metaphoricity.utils.cache import cached
from metaphoricity.utils.errors import InputError, check_gensim
from metaphoricity.utils.progress import track_progress

if TYPE_CHECKING:
    from gensim.models.doc2vec import TaggedDocument


DIMENSION_COUNT = 300
NEGATIVE_COUNT = 5
LEARNING_RATE = 0.05  # initial; at word2vec's 0.025, rare nouns keep nearly identical vectors
MAX_NOUN_COUNT = 40_000  # a noun seen once or twice is described by little but the verb whose POM is sought
MAX_CONTEXT_COUNT = 150_000
SUBSAMPLING_THRESHOLD = 1e-4  # word2vec's `sample`: a noun or context with a larger share of the pairs is subsampled
EPOCH_COUNT = 5
PAIRS_PER_EPOCH = (20_000, 20_000_000)  # bounds: a small table needs enough updates, and a huge one a finite time
_PAIRS_PER_DOCUMENT = 32


def extract_slot_contexts(counts: pd.DataFrame) -> pd.DataFrame:
    """Return noun, context and count for the only dependencies that a table of verb contexts holds."""
    slots = [
        pd.DataFrame({"noun": counts[role], "context": f"{relation}-1 " + counts["verb"], "count": counts["count"]})
        for role, relation in (("subject", "nsubj"), ("object", "obj"))
    ]
    return pd.concat(slots).query("noun != ''").groupby(["noun", "context"], as_index=False)["count"].sum()


@cached
def train_skipgram(noun_contexts: pd.DataFrame, dimension_count: int = DIMENSION_COUNT) -> pd.DataFrame:
    """Return a vector for each noun of `noun_contexts` (noun, context, count), the most frequent noun first.

    gensim's Word2Vec takes only linear contexts. Its PV-DBOW with a noun as the document's tag and the noun's contexts
    as the words optimizes the skip-gram objective over arbitrary contexts. One thread makes the result reproducible.
    """
    check_gensim()
    from gensim.models import Doc2Vec

    pairs = select_frequent_pairs(noun_contexts)
    if pairs.empty:
        raise InputError("Cannot train vectors: the counts have no noun with a context.")
    weights = compute_pair_weights(pairs)
    pair_count = int(np.clip(weights.sum(), *PAIRS_PER_EPOCH))
    nouns = pairs.groupby("noun")["count"].sum().sort_values(ascending=False, kind="stable").index

    model = Doc2Vec(
        dm=0,
        vector_size=dimension_count,
        negative=NEGATIVE_COUNT,
        alpha=LEARNING_RATE,
        min_count=1,
        sample=0,
        workers=1,
        seed=0,
    )
    model.dv.index_to_key = list(range(len(nouns)))
    context_weights = weights.groupby(pairs["context"]).sum() * pair_count / weights.sum()
    model.build_vocab_from_freq(np.ceil(context_weights).astype(int).to_dict())
    documents = _PairSampler(nouns.get_indexer(pairs["noun"]), pairs["context"], weights, pair_count)
    model.train(documents, total_words=EPOCH_COUNT * pair_count, epochs=1)
    return pd.DataFrame(model.dv.vectors, index=nouns).rename(columns=str)


def select_frequent_pairs(noun_contexts: pd.DataFrame) -> pd.DataFrame:
    """Keep the pairs of the most frequent nouns and contexts. Those that tie at a limit are all excluded."""
    pairs = noun_contexts[noun_contexts["count"] > 0]
    for column, limit in (("noun", MAX_NOUN_COUNT), ("context", MAX_CONTEXT_COUNT)):
        totals = pairs.groupby(column, observed=True)["count"].sum()
        if len(totals) > limit:
            pairs = pairs[pairs[column].isin(totals.index[totals > totals.nlargest(limit + 1).iloc[-1]])]
    return pairs.astype({"noun": "str", "context": "str"}).reset_index(drop=True)


def compute_pair_weights(pairs: pd.DataFrame) -> pd.Series:
    """Return each pair's expected count after word2vec's subsampling of its noun and of its context."""
    weights = pairs["count"].astype(float)
    for column in ("noun", "context"):
        shares = pairs.groupby(column)["count"].transform("sum") / pairs["count"].sum()
        ratios = SUBSAMPLING_THRESHOLD / shares
        weights *= np.minimum(1, np.sqrt(ratios) + ratios)
    return weights


@dataclass
class _PairSampler:
    """An iterable of all epochs' documents. Each holds a few contexts of one noun, drawn by their weights."""

    noun_indices: np.ndarray
    contexts: pd.Series
    weights: pd.Series
    pair_count: int

    def __iter__(self) -> Iterator[TaggedDocument]:
        from gensim.models.doc2vec import TaggedDocument

        random = np.random.default_rng(0)
        context_indices, context_names = pd.factorize(self.contexts)
        names = context_names.to_numpy(object)
        probabilities = (self.weights / self.weights.sum()).to_numpy()
        for _ in track_progress("vectors", EPOCH_COUNT, range(EPOCH_COUNT)):
            rows = np.repeat(np.arange(len(probabilities)), random.multinomial(self.pair_count, probabilities))
            rows = rows[np.argsort(self.noun_indices[rows] + random.random(len(rows)))]  # by noun, shuffled within
            nouns = self.noun_indices[rows]
            is_start = (np.diff(nouns, prepend=-1) != 0) | (np.arange(len(rows)) % _PAIRS_PER_DOCUMENT == 0)
            offsets = np.append(np.flatnonzero(is_start), len(rows))
            for index in random.permutation(len(offsets) - 1):
                start, end = offsets[index], offsets[index + 1]
                yield TaggedDocument(names[context_indices[rows[start:end]]].tolist(), [int(nouns[start])])
