"""Compute POM: build a verb's contexts, cluster them, take the deviation of the clusters' shares, and assign a band."""

import warnings
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from metaphoricity.nlp.spelling import make_verb_key
from metaphoricity.pom_index.counts import merge_spellings
from metaphoricity.pom_index.vectors import find_vector_rows
from metaphoricity.utils.cache import cached
from metaphoricity.utils.progress import track_progress

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


BANDS = ("low", "middle", "high")
MIN_OCCURRENCE_COUNT = 20  # occurrences

# The limits of the status "even clusters".
MIN_CLUSTER_COUNT = 10
MIN_MEAN_CLUSTER_SIZE = 5  # occurrences
MIN_VARIATION_COEFFICIENT = 0.5  # the shares' standard deviation divided by their mean

_COLUMNS = [
    *("verb", "pom", "band", "occurrences", "clusters", "status"),
    *("pom_low", "pom_high", "contexts", "entropy", "largest_clusters", "threshold"),
]
_COLUMN_TYPES = {
    **dict.fromkeys(["verb", "band", "status", "largest_clusters"], "str"),
    **dict.fromkeys(["pom", "pom_low", "pom_high", "entropy"], "float64"),
}
_RESAMPLE_COUNT = 200
_RECLUSTERING_ROW_BUDGET = 1500  # per verb, divided among the shuffled orders
_MAX_RECLUSTERING_COUNT = 9
_UNPACKING_BLOCK_SIZE = 5000  # rows; bounds the temporary copy, as the most frequent verb's points take 0.3 GB
_LABELLING_BLOCK_SIZE = 500  # rows; bounds the matrix of distances to the centres
_MIN_PARALLEL_ROW_COUNT = 40_000  # rows of counts times passes; below this, starting the workers costs more


class Contexts(NamedTuple):
    """A verb's distinct contexts, with a name, a point and an occurrence count for each."""

    verb: str
    names: list[str]
    points: np.ndarray  # float64, because Birch is unstable in float32
    counts: np.ndarray


class Cutoffs(NamedTuple):
    low_below: float
    high_above: float


PAPER_CUTOFFS = Cutoffs(1.0, 3.0)


class _PackedContexts(NamedTuple):
    """`Contexts` as pairs of indices into the verb's noun vectors, which is far smaller to send to a worker."""

    verb: str
    names: list[str]
    noun_vectors: np.ndarray
    noun_pairs: np.ndarray
    counts: np.ndarray

    def unpack_points(self, normalize: bool = True) -> Contexts:
        """Compute each point as the mean of its two nouns' vectors, scaled to unit length first if `normalize`."""
        noun_vectors = self.noun_vectors.astype(np.float64)
        if normalize:
            noun_vectors = noun_vectors / np.linalg.norm(noun_vectors, axis=1, keepdims=True)
        half_vectors = noun_vectors / 2
        points = half_vectors[self.noun_pairs[:, 0]]
        for start in range(0, len(points), _UNPACKING_BLOCK_SIZE):
            block = slice(start, start + _UNPACKING_BLOCK_SIZE)
            points[block] += half_vectors[self.noun_pairs[block, 1]]
        return Contexts(self.verb, self.names, points, self.counts)


def iterate_verb_contexts(counts: pd.DataFrame, vectors: KeyedVectors) -> Iterator[Contexts]:
    """Yield each verb's contexts, sorted by descending count and then by name.

    A noun as subject and as object has the same point, and so is one context. Nouns with no vector are omitted.
    """
    return (packed.unpack_points() for packed in _iterate_packed_contexts(counts, vectors))


def _iterate_packed_contexts(
    counts: pd.DataFrame, vectors: KeyedVectors, largest_first: bool = False
) -> Iterator[_PackedContexts]:
    counts = merge_spellings(counts[counts["count"] > 0])
    row_pairs, occurrences = _find_row_pairs(counts, vectors), counts["count"].to_numpy()
    vocabulary = np.asarray(vectors.index_to_key, dtype=object)
    verb_groups = list(counts.groupby("verb").indices.items())
    if largest_first:
        verb_groups.sort(key=lambda group: -len(group[1]))
    for verb, indices in verb_groups:
        covered = indices[row_pairs[indices, 1] >= 0]
        yield _pack_contexts(verb, row_pairs[covered], occurrences[covered], vocabulary, vectors.vectors)


def _find_row_pairs(counts: pd.DataFrame, vectors: KeyedVectors) -> np.ndarray:
    """Return the vector rows of each context's nouns in ascending order. One noun gives its row twice, and none -1."""
    rows = np.column_stack([find_vector_rows(counts[role], vectors) for role in ("subject", "object")])
    is_nonzero = vectors.vectors.any(axis=1)  # a zero vector cannot be normalized
    rows = np.where(is_nonzero[rows], rows, -1)
    lower_rows, upper_rows = rows.min(axis=1), rows.max(axis=1)
    return np.column_stack([np.where(lower_rows < 0, upper_rows, lower_rows), upper_rows])


def _pack_contexts(
    verb: str, row_pairs: np.ndarray, occurrences: np.ndarray, vocabulary: np.ndarray, vector_matrix: np.ndarray
) -> _PackedContexts:
    """Sum the `occurrences` of equal `row_pairs`, which index `vocabulary` and `vector_matrix`, and sort the result."""
    unique_pairs, pair_indices = np.unique(row_pairs, axis=0, return_inverse=True)
    context_counts = np.bincount(pair_indices.ravel(), occurrences, len(unique_pairs)).astype(int)
    names = [" + ".join(sorted(set(nouns))) for nouns in vocabulary[unique_pairs]]
    order = sorted(range(len(names)), key=lambda index: (-context_counts[index], names[index]))
    noun_rows, noun_pairs = np.unique(unique_pairs[order], return_inverse=True)
    sorted_names = [names[index] for index in order]
    return _PackedContexts(
        verb, sorted_names, vector_matrix[noun_rows], noun_pairs.reshape(-1, 2), context_counts[order]
    )


def map_over_verbs[Result](
    function: Callable[[Contexts], Result],
    counts: pd.DataFrame,
    vectors: KeyedVectors,
    pass_count: int = 1,
    normalize: bool = True,
) -> list[Result]:
    """Apply `function` to each verb's contexts, starting with the verb that has the most rows in `counts`.

    `pass_count` estimates how often `function` clusters a verb, and decides whether to use all cores.
    """
    from joblib import Parallel, delayed

    worker_count = -1 if pass_count * len(counts) > _MIN_PARALLEL_ROW_COUNT else 1
    # Largest first balances the load: no worker starts a long job last.
    packed_verbs = _iterate_packed_contexts(counts, vectors, largest_first=True)
    jobs = (delayed(_unpack_and_apply)(function, packed, normalize) for packed in packed_verbs)
    # joblib restarts a worker that has grown or idled, with no loss of results. An idle worker holds 0.5 GB.
    warnings.filterwarnings("ignore", "A worker stopped while")
    parallel = Parallel(
        worker_count, "loky", return_as="generator", max_nbytes=None, pre_dispatch="3 * n_jobs", idle_worker_timeout=10
    )
    verb_count = len(set(map(make_verb_key, counts["verb"].unique())))
    return list(track_progress("clustering", verb_count, parallel(jobs)))


def _unpack_and_apply[Result](
    function: Callable[[Contexts], Result], packed: _PackedContexts, normalize: bool
) -> Result:
    return function(packed.unpack_points(normalize))


def cluster_with_birch(points: np.ndarray, threshold: float) -> np.ndarray:
    """Return each point's cluster label, numbered from 0. A subcluster that is nearest to no point gets no label."""
    from sklearn import config_context
    from sklearn.cluster import Birch

    with config_context(assume_finite=True, skip_parameter_validation=True):
        centres = Birch(threshold=threshold, n_clusters=None, compute_labels=False).fit(points).subcluster_centers_
    # Equivalent to Birch.predict, whose overhead exceeds the computation for most verbs.
    half_squared_norms = (centres**2).sum(axis=1) / 2
    blocks = np.array_split(points, 1 + len(points) // _LABELLING_BLOCK_SIZE)
    labels = np.concatenate([(half_squared_norms - block @ centres.T).argmin(axis=1) for block in blocks])
    return np.unique(labels, return_inverse=True)[1]


def compute_share_deviation(cluster_sizes: np.ndarray) -> np.ndarray:
    """Return the population standard deviation of the clusters' shares, in percent, along the last axis."""
    # Dividing last gives exactly 0 for equal clusters.
    return 100 * np.std(cluster_sizes, axis=-1) / cluster_sizes.sum(axis=-1)


def compute_pom(cluster_sizes: np.ndarray) -> float:
    """Return POM, or NaN for a single cluster, whose deviation of 0 would rank the most specialised verb lowest."""
    return float(compute_share_deviation(cluster_sizes)) if len(cluster_sizes) > 1 else np.nan


def assign_band(pom: float, cutoffs: Cutoffs = PAPER_CUTOFFS) -> str:
    """Return the band of `pom`. NaN, the value of a verb with a single cluster, is "high"."""
    if pom < cutoffs.low_below:
        return "low"
    return "middle" if pom <= cutoffs.high_above else "high"


def apply_cutoffs(table: pd.DataFrame, cutoffs: Cutoffs | None) -> pd.DataFrame:
    """Return a POM `table` with `band`, `status`, `low_below` and `high_above` set by `cutoffs`.

    Only the statuses "ok" and "one cluster" get a band. With `cutoffs=None`, both become "small corpus".
    """
    status = table["status"].replace(["even clusters", "small corpus"], "ok")  # these depend on the cut-offs
    if cutoffs is None:
        status = status.replace(["ok", "one cluster"], "small corpus")
        cutoffs = Cutoffs(np.nan, np.nan)
    bands = pd.Series([assign_band(pom, cutoffs) for pom in table["pom"]], table.index, dtype="str")
    status = status.mask((status == "ok") & _has_even_clusters(table, bands), "even clusters")
    return table.assign(band=bands.where(status.isin(["ok", "one cluster"])), status=status, **cutoffs._asdict())


def _has_even_clusters(table: pd.DataFrame, bands: pd.Series) -> pd.Series:
    """Return a mask of the verbs whose POM is small only because a few or tiny clusters have similar sizes."""
    has_few_clusters = (table["clusters"] < MIN_CLUSTER_COUNT) & (bands != "high")
    has_tiny_clusters = (table["occurrences"] < MIN_MEAN_CLUSTER_SIZE * table["clusters"]) & (bands == "low")
    has_similar_sizes = table["pom"] < MIN_VARIATION_COEFFICIENT * 100 / table["clusters"]
    return (has_few_clusters | has_tiny_clusters) & has_similar_sizes


@cached
def compute_pom_table(
    counts: pd.DataFrame,
    vectors: KeyedVectors,
    threshold: float,
    seed: int = 0,
    intervals: bool = True,
    normalize: bool = True,
) -> pd.DataFrame:
    """Return a row for each verb of `counts`, in alphabetical order, banded by the paper's cut-offs.

    `threshold` is Birch's. `intervals` adds `pom_low` and `pom_high`, seeded by `seed`, at about three times the cost.
    `normalize` scales the noun vectors to unit length.
    """
    compute_row = partial(_compute_verb_row, threshold=threshold, seed=seed, intervals=intervals)
    rows = map_over_verbs(compute_row, counts, vectors, pass_count=3 if intervals else 1, normalize=normalize)
    table = pd.DataFrame(rows, columns=_COLUMNS).sort_values("verb", ignore_index=True)
    return apply_cutoffs(table.astype(_COLUMN_TYPES).assign(threshold=threshold), PAPER_CUTOFFS)


def _compute_verb_row(contexts: Contexts, threshold: float, seed: int, intervals: bool) -> dict[str, object]:
    occurrences = contexts.counts.sum()
    row: dict[str, object] = {"verb": contexts.verb, "occurrences": occurrences, "contexts": len(contexts.points)}
    if not len(contexts.points):
        return row | {"clusters": 0, "status": "no vectors"}
    labels = cluster_with_birch(contexts.points, threshold)
    cluster_sizes = np.bincount(labels, contexts.counts)
    pom = compute_pom(cluster_sizes)
    row |= {
        "pom": pom,
        "clusters": len(cluster_sizes),
        "status": _assign_status(occurrences, len(cluster_sizes)),
        "entropy": _compute_entropy(cluster_sizes),
        "largest_clusters": _describe_largest_clusters(contexts, labels),
    }
    if intervals and len(cluster_sizes) > 1:
        low, high = _compute_interval(contexts, cluster_sizes, threshold, seed)
        row |= {"pom_low": min(low, pom), "pom_high": max(high, pom)}
    return row


def _assign_status(occurrences: int, cluster_count: int) -> str:
    if occurrences < MIN_OCCURRENCE_COUNT:
        return "sparse"
    return "ok" if cluster_count > 1 else "one cluster"


def _compute_interval(contexts: Contexts, cluster_sizes: np.ndarray, threshold: float, seed: int) -> np.ndarray:
    """Return a 95% interval of POM over two sources of variance: Birch's row order and the sampling of occurrences."""
    verb, _, points, counts = contexts
    random = np.random.default_rng([seed, zlib.crc32(verb.encode())])
    clusterings = [cluster_sizes]
    for _ in range(np.clip(_RECLUSTERING_ROW_BUDGET // len(points), 1, _MAX_RECLUSTERING_COUNT)):
        order = np.argsort(random.exponential(1 / counts))  # the order of first occurrence in a shuffled corpus
        clusterings.append(np.bincount(cluster_with_birch(points[order], threshold), counts[order]))
    resample_count = _RESAMPLE_COUNT // len(clusterings)
    resampled_poms = [
        compute_share_deviation(random.multinomial(counts.sum(), sizes / sizes.sum(), resample_count))
        for sizes in clusterings
        if len(sizes) > 1
    ]
    return np.percentile(np.concatenate(resampled_poms), [2.5, 97.5])


def _compute_entropy(cluster_sizes: np.ndarray) -> float:
    """Return the entropy of the clusters' shares, in bits."""
    shares = cluster_sizes / cluster_sizes.sum()
    return float(shares @ np.log2(1 / shares))


def _describe_largest_clusters(
    contexts: Contexts, labels: np.ndarray, cluster_count: int = 5, name_count: int = 3
) -> str:
    """Format the largest clusters' shares and most frequent contexts, such as `41% law, rule, order; 12% dog`."""
    shares = np.bincount(labels, contexts.counts) / contexts.counts.sum()
    descriptions = []
    for label in np.argsort(-shares, kind="stable")[:cluster_count]:
        names = [contexts.names[index] for index in np.flatnonzero(labels == label)[:name_count]]
        descriptions.append(f"{shares[label]:.0%} {', '.join(names)}")
    return "; ".join(descriptions)
