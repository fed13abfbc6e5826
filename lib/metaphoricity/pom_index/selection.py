"""Select Birch's threshold by silhouette, and cluster by occurrence as an alternative to clustering by context."""

from collections.abc import Sequence
from functools import partial
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from metaphoricity.pom_index.clustering import (
    MIN_OCCURRENCE_COUNT,
    Contexts,
    cluster_with_birch,
    compute_pom,
    iterate_verb_contexts,
    map_over_verbs,
)
from metaphoricity.pom_index.counts import merge_spellings, select_verbs
from metaphoricity.utils.cache import cached
from metaphoricity.utils.errors import InputError
from metaphoricity.utils.progress import track_progress

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


THRESHOLDS = (0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6, 0.65, 0.7, 0.75, 0.8)
MAX_SILHOUETTE_POINT_COUNT = 5000  # the silhouette's cost is quadratic in the number of points


class _Trial(NamedTuple):
    verb: str
    threshold: float
    silhouette: float
    clusters: int
    pom: float
    occurrences: int


def sample_verbs(
    counts: pd.DataFrame, verb_count: int = 200, seed: int = 0, max_occurrences: float = np.inf
) -> list[str]:
    """Draw up to `verb_count` verbs that are not sparse and within `max_occurrences`, or any verbs if none is."""
    totals = merge_spellings(counts).groupby("verb")["count"].sum()
    is_eligible = totals.between(MIN_OCCURRENCE_COUNT, max_occurrences)
    candidates = totals.index[is_eligible] if is_eligible.any() else totals.index
    return sorted(np.random.default_rng(seed).permutation(candidates)[:verb_count])


def check_thresholds(thresholds: Sequence[float]) -> None:
    if not len(thresholds) or not all(isinstance(value, Real) and float(value) > 0 for value in thresholds):
        raise InputError(f"`thresholds` must be one or more positive numbers, got {list(thresholds)}.")


def compute_silhouettes(
    counts: pd.DataFrame, vectors: KeyedVectors, thresholds: Sequence[float] = THRESHOLDS, seed: int = 0
) -> pd.DataFrame:
    """Cluster a seeded sample of 200 verbs at each of `thresholds`.

    Return a row for each `verb` and `threshold`, with `silhouette`, `clusters`, `pom` and `occurrences`.
    """
    check_thresholds(thresholds)
    return _run_trials(select_verbs(counts, sample_verbs(counts, seed=seed)), vectors, sorted(thresholds))


@cached
def _run_trials(counts: pd.DataFrame, vectors: KeyedVectors, thresholds: list[float]) -> pd.DataFrame:
    run_verb_trials = partial(_run_verb_trials, thresholds=thresholds)
    trials = sorted(chain.from_iterable(map_over_verbs(run_verb_trials, counts, vectors, pass_count=len(thresholds))))
    if not trials:
        raise InputError("`vectors` has no vector for any noun in the counts.")
    return pd.DataFrame(trials)


def _run_verb_trials(contexts: Contexts, thresholds: list[float]) -> list[_Trial]:
    verb, _, points, counts = contexts
    if not len(points):
        return []
    labellings = [cluster_with_birch(points, threshold) for threshold in thresholds]
    silhouettes = _score_labellings(points, labellings)
    trials = []
    for threshold, labels, silhouette in zip(thresholds, labellings, silhouettes, strict=True):
        cluster_sizes = np.bincount(labels, counts)
        trials.append(_Trial(verb, threshold, silhouette, len(cluster_sizes), compute_pom(cluster_sizes), counts.sum()))
    return trials


def _score_labellings(points: np.ndarray, labellings: list[np.ndarray]) -> list[float]:
    """Return each labelling's mean silhouette, or 0 where it is undefined: for one cluster, or one per point."""
    from sklearn import config_context
    from sklearn.metrics import euclidean_distances, silhouette_score

    if len(points) > MAX_SILHOUETTE_POINT_COUNT:
        indices = np.random.default_rng(0).permutation(len(points))[:MAX_SILHOUETTE_POINT_COUNT]
        points, labellings = points[indices], [labels[indices] for labels in labellings]
    with config_context(working_memory=128, assume_finite=True, skip_parameter_validation=True):
        distances = euclidean_distances(points)
        silhouettes = []
        for labels in labellings:
            is_defined = 1 < len(set(labels)) < len(labels)
            silhouettes.append(float(silhouette_score(distances, labels, metric="precomputed")) if is_defined else 0.0)
    return silhouettes


def select_best_threshold(trials: pd.DataFrame) -> float:
    """Return the `threshold` with the highest mean `silhouette` in `trials`, the lowest one on a tie."""
    return float(trials.groupby("threshold")["silhouette"].mean().idxmax())


@cached
def compute_pom_by_occurrence(
    counts: pd.DataFrame, vectors: KeyedVectors, threshold: float, seed: int = 0
) -> pd.DataFrame:
    """Return `verb` and `pom` when Birch gets a row for each occurrence, in shuffled order, as the paper describes."""
    random = np.random.default_rng(seed)
    verb_contexts = track_progress("occurrences", counts["verb"].nunique(), iterate_verb_contexts(counts, vectors))
    rows = []
    for verb, _, points, context_counts in verb_contexts:
        if len(points):
            context_indices = random.permutation(np.repeat(np.arange(len(points)), context_counts))
            labels = cluster_with_birch(points[context_indices], threshold)
            rows.append((verb, compute_pom(np.bincount(labels))))
    return pd.DataFrame(rows, columns=["verb", "pom"])
