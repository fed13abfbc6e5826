"""`mp.pom`: look verbs up in the lexicon, or compute their POM from a corpus or counts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metaphoricity.corpora.chunks import Corpus
from metaphoricity.corpora.counting import resolve_counts
from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import is_bnc, load_dataset
from metaphoricity.io.tables import Source
from metaphoricity.io.vectors import read_vectors
from metaphoricity.io.verbs import read_verbs_table
from metaphoricity.pom_index.clustering import Cutoffs, apply_cutoffs, compute_pom_table
from metaphoricity.pom_index.counts import merge_spellings, select_verbs
from metaphoricity.pom_index.cutoffs import estimate_cutoffs
from metaphoricity.pom_index.lexicon import add_percentiles, look_up_verbs, resolve_lemmas
from metaphoricity.pom_index.selection import THRESHOLDS, check_thresholds, compute_silhouettes, select_best_threshold
from metaphoricity.pom_index.vectors import load_reference_vectors, train_vectors
from metaphoricity.utils.errors import InputError, check_strings

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

# An alias is evaluated lazily, so `inspect.signature(pom)` works without importing gensim.
type VectorSource = KeyedVectors | str | Path

_TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".xlsx")


def pom(
    verbs: Iterable[str] | Path | None = None,
    *,
    corpus: Corpus | pd.DataFrame | None = None,
    counts: Source | None = None,
    vectors: VectorSource | None = None,
    thresholds: float | Sequence[float] = THRESHOLDS,
    cutoffs: Sequence[float] | None = None,
    seed: int = 0,
    lexicon: pd.DataFrame | None = None,
) -> pd.DataFrame:
    """Return the Potential of Metaphoricity (POM) of verbs (Del Tredici and Bel 2016).

    POM is the standard deviation, in percent, of the shares of the clusters of a verb's subjects and objects. With
    the default `corpus`, `counts`, `vectors`, `thresholds` and `seed`, it is read from the lexicon, offline.

    Parameters
    ----------
    verbs : str, iterable of str, pathlib.Path or pandas.DataFrame, optional
        Verbs in any form, letter case or spelling, or a file or frame with a column of them. Default: all verbs.
    corpus : str, pathlib.Path, iterable of paths or pandas.DataFrame, optional
        Any input or result of `verb_contexts`. Default: the reference corpus.
    counts : str, pathlib.Path or pandas.DataFrame, optional
        A table of verb, subject, object and count, or "bnc" for the BNC's published counts. Excludes `corpus`.
    vectors : gensim.models.KeyedVectors, str or pathlib.Path, optional
        Noun vectors, a file of them, "bnc" to train them on the BNC's counts, or "corpus" to train them on the input.
        Default: trained on `counts` if that is given, else the reference corpus's vectors.
    thresholds : float or sequence of float, optional
        Birch thresholds, of which the one with the best mean silhouette is used. Default: 0.3 to 0.8 in steps of
        0.05, or the lexicon's threshold on the reference corpus and its vectors.
    cutoffs : sequence of two floats, optional
        The POM below which a verb is low, and that above which it is high. Default: (1, 3) on the reference corpus
        and the BNC, else fitted to give the verbs shared with the lexicon bands of the same sizes as there.
    seed : int, default 0
        Seeds the samples of verbs and the intervals.
    lexicon : pandas.DataFrame, optional
        An earlier result for all verbs, to use in place of the shipped lexicon.

    Returns
    -------
    pandas.DataFrame
        A row for each of `verbs`, in their order, or for every verb in alphabetical order. The columns are:

        - `verb`: as given.
        - `pom`, `pom_low`, `pom_high`: the value and its 95% interval. Missing with fewer than two clusters.
        - `pom_percentile`: its rank, from 0 to 100, among verbs of similar frequency.
        - `band`: "low", "middle" or "high". Missing unless `status` is "ok" or "one cluster".
        - `status`: "ok", "one cluster", "sparse", "even clusters", "small corpus", "no vectors" or "unknown".
        - `occurrences`, `contexts`, `clusters`: the counts of uses, of distinct contexts and of clusters.
        - `entropy`: that of the clusters' shares, in bits.
        - `largest_clusters`: up to five, each with its share and most frequent nouns.
        - `threshold`, `low_below`, `high_above`: the Birch threshold and the cut-offs used.
        - `metaphor_share`: from the shipped lexicon only, the share of sampled uses tagged as metaphorical.
        - `lemma`, `also_form_of`, `notes`: with `verbs` only, the entry used, another that the form may belong to,
          and a note if a phrase has no entry.

    Raises
    ------
    InputError
        If a file cannot be read, a verb is not a string, `thresholds` or `cutoffs` are invalid, both `corpus` and
        `counts` are given, or no noun of the counts has a vector.
    Unavailable
        If POM must be computed and gensim is not installed, a dataset cannot be downloaded, or the cache is read-only.
    """
    requested_verbs = None if verbs is None else _read_verbs(verbs)
    options = _Options(corpus, counts, vectors, tuple(np.ravel(thresholds).tolist()), cutoffs, seed)
    reference = shipped.read_lexicon() if lexicon is None else lexicon
    if options.has_lexicon_settings and seed == 0:
        table, lemmas = _read_table(requested_verbs, reference)
    else:
        table, lemmas = _compute_table(requested_verbs, reference, options)
    if cutoffs is not None:
        table = apply_cutoffs(table, Cutoffs(*map(float, cutoffs)))
    if lemmas is None:
        return table
    return look_up_verbs(lemmas["lemma"].fillna(""), table).assign(verb=requested_verbs, **lemmas)


def load_vectors(source: str | Path) -> KeyedVectors:
    """Read the vectors in the file `source`, or train them on the BNC's counts if `source` is "bnc"."""
    return train_vectors(load_dataset("bnc_counts")) if is_bnc(source) else read_vectors(source)


@dataclass(frozen=True)
class _Options:
    """The validated options of `pom`."""

    corpus: Corpus | pd.DataFrame | None
    counts: Source | None
    vectors: VectorSource | None
    thresholds: tuple[float, ...]
    cutoffs: Sequence[float] | None
    seed: int

    def __post_init__(self) -> None:
        if self.cutoffs is not None and not (len(self.cutoffs) == 2 and 0 <= self.cutoffs[0] <= self.cutoffs[1]):
            raise InputError(f"`cutoffs` must be two non-negative numbers in ascending order, got {self.cutoffs!r}.")
        if self.corpus is not None and self.counts is not None:
            raise InputError("`corpus` and `counts` are mutually exclusive.")
        check_thresholds(self.thresholds)

    @property
    def uses_reference_corpus(self) -> bool:
        return self.corpus is None and self.counts is None

    @property
    def has_lexicon_settings(self) -> bool:
        return self.uses_reference_corpus and self.vectors is None and self.thresholds == THRESHOLDS

    @property
    def needs_fitted_cutoffs(self) -> bool:
        """The paper's cut-offs hold only for a corpus of the size of the reference corpus or the BNC."""
        return self.cutoffs is None and not self.uses_reference_corpus and not is_bnc(self.counts)


def _read_verbs(verbs: Iterable[str] | Path) -> list[str]:
    if isinstance(verbs, str) and Path(verbs).suffix.lower() in _TABLE_SUFFIXES:
        raise InputError(f"A string in `verbs` is read as one verb. To read a file, pass Path({verbs!r}).")
    values = read_verbs_table(verbs).cells["verb"] if isinstance(verbs, Path | pd.DataFrame) else verbs
    return check_strings("Verbs", values)


def _read_table(requested_verbs: list[str] | None, lexicon: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Return `lexicon` with the columns of a result, and the lemmas of `requested_verbs`, or None for all verbs."""
    table = lexicon.drop(columns="forms", errors="ignore")
    if "pom_percentile" not in table:
        table = add_percentiles(table, table)
    return table, None if requested_verbs is None else resolve_lemmas(requested_verbs, lexicon)


def _compute_table(
    requested_verbs: list[str] | None, reference: pd.DataFrame, options: _Options
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Cluster `requested_verbs` and return their POM table and lemmas. With None, cluster all and return no lemmas."""
    counts, vectors = _load_counts_and_vectors(options)
    # The lexicon's threshold was fitted to the paper's scale, so the silhouette would not reproduce it.
    thresholds = (float(reference["threshold"].iloc[0]),) if options.has_lexicon_settings else options.thresholds
    trials = compute_silhouettes(counts, vectors, thresholds, options.seed)
    threshold = select_best_threshold(trials)

    lemmas, requested_counts = None, counts
    if requested_verbs is not None:
        totals = merge_spellings(counts).groupby("verb", as_index=False).agg(occurrences=("count", "sum"))
        lemmas = resolve_lemmas(requested_verbs, totals)
        requested_counts = select_verbs(counts, lemmas["lemma"].dropna())

    table = compute_pom_table(requested_counts, vectors, threshold, options.seed)
    table = add_percentiles(table, trials[trials["threshold"] == threshold])
    if options.needs_fitted_cutoffs:
        table = apply_cutoffs(table, estimate_cutoffs(counts, vectors, threshold, reference, options.seed))
    return table, lemmas


def _load_counts_and_vectors(options: _Options) -> tuple[pd.DataFrame, KeyedVectors]:
    vectors = _load_pretrained_vectors(options)  # first, so that an invalid file fails before the corpus is parsed
    counts = load_dataset("counts", options.counts) if options.corpus is None else resolve_counts(options.corpus)
    if vectors is None:
        corpus_paths = None if isinstance(options.corpus, pd.DataFrame) else options.corpus
        vectors = train_vectors(counts, corpus_paths)
    return counts, vectors


def _load_pretrained_vectors(options: _Options) -> KeyedVectors | None:
    """Return None if the vectors are to be trained on the corpus or counts."""
    if options.vectors is None:
        return load_reference_vectors() if options.counts is None else None
    if isinstance(options.vectors, str | Path):
        return None if options.vectors == "corpus" else load_vectors(options.vectors)
    return options.vectors
