"""Classify pre-tokenized words with the tagger, and score its verdicts against gold labels."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metaphoricity.datasets import shipped
from metaphoricity.tagging.words import group_sentences
from metaphoricity.utils.cache import map_with_cache
from metaphoricity.utils.stats import bootstrap_statistic

if TYPE_CHECKING:
    from metaphoricity.models.network import Runtime


class Calibration(NamedTuple):
    """The parameters of Platt scaling, and the probability from which a word is classified as a metaphor."""

    slope: float
    intercept: float
    threshold: float

    def compute_probabilities(self, logits: np.ndarray) -> np.ndarray:
        return 1 / (1 + np.exp(-self.slope * logits - self.intercept))


def compute_word_logits(words: pd.DataFrame, tagger_file: Path, device: str = "auto") -> np.ndarray:
    """Return an uncalibrated logit for each row of `words`, which has `sentence` and `word`. Cached by sentence."""
    from metaphoricity.models.tagger import resolve_tagger_runtime

    runtime = resolve_tagger_runtime(device)
    sentences = group_sentences(words)
    logits = map_with_cache(_compute_sentence_logits, sentences, tagger_file, runtime, label="Tagging", chunk_size=512)
    return np.concatenate(logits)


def _compute_sentence_logits(sentences: list[list[str]], tagger_file: Path, runtime: Runtime) -> list[list[float]]:
    from metaphoricity.models.tagger import run_tagger

    logits, _ = run_tagger(sentences, tagger_file, runtime)
    sentence_ends = np.cumsum(list(map(len, sentences)))
    return [sentence_logits.tolist() for sentence_logits in np.split(logits, sentence_ends[:-1])]


def classify_words(words: pd.DataFrame, device: str = "auto") -> pd.DataFrame:
    """Add the shipped tagger's calibrated probability, `metaphoricity`, and its boolean `verdict` to `words`."""
    calibration = Calibration(**shipped.read_calibration())
    probabilities = calibration.compute_probabilities(compute_word_logits(words, shipped.TAGGER, device))
    return words.assign(metaphoricity=probabilities, verdict=probabilities >= calibration.threshold)


def score_verdicts(gold: ArrayLike, verdict: ArrayLike, clusters: ArrayLike, seed: int = 0) -> dict[str, float]:
    """Return the counts `words` and `metaphors`, and `precision`, `recall` and `f1` with their intervals.

    `clusters` has a label for each word, such as its text. The bootstrap resamples whole clusters.
    """
    gold, verdict = np.asarray(gold, bool), np.asarray(verdict, bool)
    outcomes = pd.DataFrame({"true_positives": gold & verdict, "predicted": verdict, "gold": gold})
    counts = outcomes.groupby(np.asarray(clusters)).sum()
    denominators = {
        "precision": counts["predicted"],
        "recall": counts["gold"],
        "f1": (counts["predicted"] + counts["gold"]) / 2,
    }
    scores: dict[str, float] = {"words": len(gold), "metaphors": int(gold.sum())}
    for metric, denominator in denominators.items():
        estimate = bootstrap_statistic(_divide_sums, counts.index, counts["true_positives"], denominator, seed=seed)
        scores |= estimate.to_columns(metric)
    return scores


def _divide_sums(numerators: np.ndarray, denominators: np.ndarray) -> float:
    return numerators.sum() / denominators.sum() if denominators.any() else np.nan
