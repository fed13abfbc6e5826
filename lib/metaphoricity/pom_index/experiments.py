"""The steps of evaluating POM against judgements and ratings that several notebooks share.

The test of each experiment compares POM's bands with bands of the same sizes that are assigned by frequency alone.
"""

from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pandas as pd

from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.pom_index.cutoffs import assign_bands_by_frequency
from metaphoricity.utils.stats import Estimate, bootstrap_statistic, compute_rank_correlations

NOVELTY_THRESHOLD = 0.5  # a use with this novelty score or more counts as novel
UPPER_BOUNDS = {"low": 0.33, "middle": 0.67, "high": 1.0}  # of the rating l1, by band
_PHRASE_WINDOW = 6  # words after the verb

type _Statistic = Callable[[np.ndarray], float]  # takes the column sums of a table of counts by verb


def convert_to_wordnet_spelling(verbs: pd.Series, senses: pd.DataFrame) -> pd.Series:
    """Return `verbs` as `senses["verb"]` spells them. A verb that WordNet lacks is unchanged."""
    wordnet_verbs = set(senses["verb"])
    spelling_by_key = {make_spelling_key(verb): verb for verb in sorted(wordnet_verbs)}
    return verbs.map(lambda verb: verb if verb in wordnet_verbs else spelling_by_key.get(make_spelling_key(verb), verb))


def iterate_candidate_senses(uses: pd.DataFrame, senses: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield, for each use, the senses of its verb and of any phrase whose words follow it (*take into account*)."""
    indices_by_verb = senses.groupby("verb").indices
    for use, verb in zip(uses.itertuples(), convert_to_wordnet_spelling(uses["verb"], senses), strict=True):
        verb_senses = senses.iloc[indices_by_verb.get(verb, [])]
        following_words = {*use.right.lower().split()[:_PHRASE_WINDOW], *use.particle.split()}
        is_candidate = [set(phrase.split()) <= following_words for phrase in verb_senses["phrase"]]
        yield verb_senses.loc[is_candidate].drop_duplicates("sense")


def join_wordnet_labels(uses: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Return the labelled `uses` with `conventional`, and the inverse of their sampling probability as `weight`."""
    sense_by_id = labels[labels["task"] == "first"].set_index("id")["sense"]
    labelled = uses[uses["id"].isin(sense_by_id.index)]
    weights = uses["verb"].value_counts() / labelled["verb"].value_counts()
    return labelled.assign(conventional=labelled["id"].map(sense_by_id) != "", weight=labelled["verb"].map(weights))


def select_judged_uses(uses: pd.DataFrame) -> pd.DataFrame:
    """Return the `uses` that have a `band` and a value of `conventional`. Their `weight` defaults to 1."""
    uses = uses.assign(weight=uses.get("weight", 1))
    return uses.dropna(subset=["band", "conventional"]).astype({"conventional": bool})


def evaluate_conventionality(uses: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Test Experiment 1 on `uses`: verb, band, occurrences, conventional and, for a sample, weight.

    Return a row for each `measure` and `rule`, with `value`, `value_low` and `value_high`. The `gap` is the share of
    conventional uses in the low band minus that in the high band. `balanced` is the balanced accuracy.
    """
    statistics = {"gap": _compute_gap, "balanced": _compute_balanced_accuracy}
    return _compare_rules(select_judged_uses(uses), _count_conventional_uses, statistics, seed)


def _count_conventional_uses(uses: pd.DataFrame) -> pd.DataFrame:
    """Return each verb's weighted counts of low conventional, low novel, high conventional and high novel uses."""
    cell_masks = [
        (uses["band"] == band) & (uses["conventional"] == is_conventional)
        for band in ("low", "high")
        for is_conventional in (True, False)
    ]
    return pd.concat(cell_masks, axis=1).mul(uses["weight"], axis=0).groupby(uses["verb"]).sum()


def _compute_gap(sums: np.ndarray) -> float:
    low_conventional, low_novel, high_conventional, high_novel = sums
    return low_conventional / (low_conventional + low_novel) - high_conventional / (high_conventional + high_novel)


def _compute_balanced_accuracy(sums: np.ndarray) -> float:
    low_conventional, low_novel, high_conventional, high_novel = sums
    return (low_conventional / (low_conventional + high_conventional) + high_novel / (low_novel + high_novel)) / 2


def round_up_to_bound(l1: pd.Series) -> np.ndarray:
    """Return the upper bound of each rating's bin. The paper gives the bins to two decimals, so 1/3 maps to 0.33."""
    bounds = np.array(list(UPPER_BOUNDS.values()))
    return bounds[np.searchsorted(bounds, l1.round(2))]


def add_bounds(ratings: pd.DataFrame) -> pd.DataFrame:
    """Return the `ratings` that have a band, with its bound as `predicted` and the verb's highest as `observed`."""
    ratings = ratings.dropna(subset="band")
    highest_ratings = ratings.groupby("verb")["l1"].transform("max")
    return ratings.assign(predicted=ratings["band"].map(UPPER_BOUNDS), observed=round_up_to_bound(highest_ratings))


def evaluate_upper_bounds(ratings: pd.DataFrame, seed: int = 0) -> pd.DataFrame:
    """Test Experiment 2 on `ratings`: verb, band, occurrences and l1.

    Return rows as `evaluate_conventionality` does, for the `accuracy` and its `gain` over the most frequent bound.
    """
    statistics = {"accuracy": _compute_accuracy, "gain": _compute_gain}
    return _compare_rules(ratings, _count_correct_bounds, statistics, seed)


def _count_correct_bounds(ratings: pd.DataFrame) -> pd.DataFrame:
    """Return each verb's counts of sentences with the predicted bound, with the most frequent bound, and in total."""
    sentences = add_bounds(ratings)
    is_correct = sentences["observed"] == sentences["predicted"]
    is_majority = sentences["observed"] == sentences["observed"].mode().min()
    return pd.DataFrame({"correct": is_correct, "majority": is_majority, "total": 1}).groupby(sentences["verb"]).sum()


def _compute_accuracy(sums: np.ndarray) -> float:
    correct_count, _, total_count = sums
    return correct_count / total_count


def _compute_gain(sums: np.ndarray) -> float:
    correct_count, majority_count, total_count = sums
    return (correct_count - majority_count) / total_count


def _compare_rules(
    rows: pd.DataFrame,
    count_by_verb: Callable[[pd.DataFrame], pd.DataFrame],
    statistics: Mapping[str, _Statistic],
    seed: int,
) -> pd.DataFrame:
    """Estimate `statistics` of `count_by_verb(rows)`, under POM's bands and under bands by frequency."""
    pom_counts = count_by_verb(rows)
    frequency_counts = count_by_verb(rows.assign(band=assign_bands_by_frequency(rows)))
    estimates = {
        measure: _bootstrap_rules(statistic, pom_counts, frequency_counts, seed)
        for measure, statistic in statistics.items()
    }
    return pd.concat(estimates, names=["measure"])


def _bootstrap_rules(
    statistic: _Statistic, pom_counts: pd.DataFrame, frequency_counts: pd.DataFrame, seed: int
) -> pd.DataFrame:
    """Bootstrap over verbs. Both rules get the same draws, so their `difference` is paired. An empty band gives NaN."""
    estimators: dict[str, Callable[[np.ndarray, np.ndarray], float]] = {
        "POM": lambda pom, _: statistic(pom.sum(axis=0)),
        "frequency alone": lambda _, frequency: statistic(frequency.sum(axis=0)),
        "difference": lambda pom, frequency: statistic(pom.sum(axis=0)) - statistic(frequency.sum(axis=0)),
    }
    arrays = pom_counts.to_numpy(float), frequency_counts.to_numpy(float)
    with np.errstate(invalid="ignore"):
        rows = {
            rule: bootstrap_statistic(estimator, pom_counts.index, *arrays, seed=seed).to_columns("value")
            for rule, estimator in estimators.items()
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("rule")


def summarize_draws(draws: pd.DataFrame) -> dict[str, float]:
    """Return the median of each column of `draws`, and its central 95% range as `<column>_low` and `<column>_high`."""
    summary: dict[str, float] = {}
    for name, values in draws.items():
        summary |= Estimate(*values.quantile([0.5, 0.025, 0.975])).to_columns(name)
    return summary


def correlate_with_ratings(
    measures: pd.DataFrame, ratings: pd.Series, lemmas: pd.Series, seed: int = 0
) -> pd.DataFrame:
    """Return each measure's Spearman correlation with `ratings`, with an interval from resampling `lemmas`.

    0 `occurrences`, as for an unknown verb, count as a missing value.
    """
    return compute_rank_correlations(measures.replace({"occurrences": {0: None}}), ratings, lemmas.fillna(""), seed)
