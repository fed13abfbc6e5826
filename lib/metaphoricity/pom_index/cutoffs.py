"""Fit the bands' cut-offs to a corpus of another size than the reference corpus, and evaluate the fit."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from metaphoricity.nlp.spelling import make_verb_key
from metaphoricity.pom_index.clustering import BANDS, PAPER_CUTOFFS, Cutoffs, assign_band, compute_pom_table
from metaphoricity.pom_index.counts import select_verbs
from metaphoricity.pom_index.selection import sample_verbs
from metaphoricity.utils.stats import compute_majority_share

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


MIN_SHARED_VERB_COUNT = 100  # with fewer, no cut-offs are fitted
_SAMPLED_VERB_COUNT = 500
_FOLD_COUNT = 10
_EPSILON = 1e-4  # keeps the verb that sets a cut-off on its side of it when values are rounded
_NON_SPARSE_STATUSES = ("ok", "even clusters", "small corpus")


class BandAgreement(NamedTuple):
    verb_count: int
    accuracy: float  # the share of verbs that have their reference band
    majority_share: float  # the accuracy of always predicting the most frequent reference band


def estimate_cutoffs(
    counts: pd.DataFrame, vectors: KeyedVectors, threshold: float, reference: pd.DataFrame, seed: int = 0
) -> Cutoffs | None:
    """Fit cut-offs on a seeded sample of the verbs that are sparse neither in `counts` nor in the `reference` lexicon.

    Return None if there are fewer than `MIN_SHARED_VERB_COUNT` such verbs.
    """
    shared_counts = select_verbs(counts, reference.loc[reference["status"] == "ok", "verb"])
    sampled_counts = select_verbs(shared_counts, sample_verbs(shared_counts, _SAMPLED_VERB_COUNT, seed))
    table = compute_pom_table(sampled_counts, vectors, threshold, intervals=False)
    shared_verbs = join_shared_verbs(table, reference)
    return fit_cutoffs(shared_verbs) if len(shared_verbs) >= MIN_SHARED_VERB_COUNT else None


def join_shared_verbs(
    table: pd.DataFrame, reference: pd.DataFrame, statuses: tuple[str, ...] = _NON_SPARSE_STATUSES
) -> pd.DataFrame:
    """Join the verbs of `table` that have a POM and one of `statuses` with the "ok" verbs of `reference`.

    A column that both tables have gets the suffix `_reference` for the reference's value.
    """
    table = table[table["status"].isin(statuses) & table["pom"].notna()]
    reference = reference[reference["status"] == "ok"]
    return _add_key(table).merge(_add_key(reference), on="key", suffixes=("", "_reference")).drop(columns="key")


def _add_key(table: pd.DataFrame) -> pd.DataFrame:
    return table.assign(key=table["verb"].map(make_verb_key).astype("str"))


def fit_cutoffs(shared_verbs: pd.DataFrame) -> Cutoffs:
    """Return the cut-offs nearest to the paper's that split `pom` into bands of the sizes in `band_reference`."""
    sorted_poms = np.concatenate([[-np.inf], np.sort(shared_verbs["pom"]), [np.inf]])

    def clip_cutoff(cutoff: float, count_below: int) -> float:
        return float(np.clip(cutoff, sorted_poms[count_below] + _EPSILON, sorted_poms[count_below + 1] - _EPSILON))

    low_below = clip_cutoff(PAPER_CUTOFFS.low_below, (shared_verbs["band_reference"] == "low").sum())
    high_above = clip_cutoff(PAPER_CUTOFFS.high_above, (shared_verbs["band_reference"] != "high").sum())
    return Cutoffs(low_below, max(low_below, high_above))


def assign_held_out_bands(shared_verbs: pd.DataFrame) -> pd.Series:
    """Band each verb by cut-offs fitted on the other folds, since a fit inflates the agreement on its own verbs."""
    folds = np.arange(len(shared_verbs)) % _FOLD_COUNT
    bands = pd.Series(None, shared_verbs.index, dtype="str")
    for fold in set(folds):
        is_held_out = folds == fold
        cutoffs = fit_cutoffs(shared_verbs[~is_held_out])
        bands[is_held_out] = [assign_band(pom, cutoffs) for pom in shared_verbs["pom"][is_held_out]]
    return bands


def compute_band_agreement(
    table: pd.DataFrame, reference: pd.DataFrame, use_paper_cutoffs: bool = False
) -> BandAgreement | None:
    """Compare the bands of a POM `table` with those of `reference`, under held-out cut-offs or the paper's.

    A repeated verb counts once. Return None if the tables share fewer than `MIN_SHARED_VERB_COUNT` verbs.
    """
    shared_verbs = join_shared_verbs(table.drop_duplicates("verb")[["verb", "pom", "band", "status"]], reference)
    if len(shared_verbs) < MIN_SHARED_VERB_COUNT:
        return None
    bands = shared_verbs["pom"].map(assign_band) if use_paper_cutoffs else assign_held_out_bands(shared_verbs)
    reference_bands = shared_verbs["band_reference"]
    return BandAgreement(len(shared_verbs), (bands == reference_bands).mean(), compute_majority_share(reference_bands))


def assign_bands_by_frequency(uses: pd.DataFrame) -> pd.Series:
    """Return baseline bands for `uses` (verb, band, occurrences): the same number of verbs in each, by frequency.

    The most frequent verbs are "low". A verb with no band gets none.
    """
    verbs = uses.dropna(subset="band").drop_duplicates("verb").sort_values(["occurrences", "verb"], ascending=False)
    sorted_bands = sorted(verbs["band"], key=BANDS.index)
    return uses["verb"].map(dict(zip(verbs["verb"], sorted_bands, strict=True)))
