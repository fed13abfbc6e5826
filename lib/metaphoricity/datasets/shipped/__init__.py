"""The packaged resources. NOTICE.md has each file's terms, and the make target that writes it."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metaphoricity.utils.filesystem import write_atomically

DIRECTORY = Path(__file__).parent
PUBLISHED_FILE_NAMES = ("pom_lexicon.csv",)  # those that `make publish` copies here
COUNTS = DIRECTORY / "reference_counts.parquet"
VECTORS = DIRECTORY / "reference_vectors.npz"
PARTS = DIRECTORY / "reference_parts.csv"
SHARES = DIRECTORY / "metaphor_shares.csv"
TAGGER = DIRECTORY / "tagger.safetensors"
CALIBRATION = DIRECTORY / "tagger_calibration.json"
NOVELTY_WEIGHTS = DIRECTORY / "novelty_weights.csv"
COMBINED_CONFIG = DIRECTORY / "combined_recipe.json"
COMBINED_WEIGHTS = DIRECTORY / "combined_weights.csv"


def read_lexicon(file: Path = DIRECTORY / "pom_lexicon.csv") -> pd.DataFrame:
    """Return a row for each verb of a POM lexicon that notebook 11 wrote."""
    table = pd.read_csv(file, keep_default_na=False, na_values=[""], dtype={"band": "str"})
    return table.drop(columns="data", errors="ignore")


def read_counts() -> pd.DataFrame:
    """Return the reference corpus's verb, subject, object and count."""
    return pd.read_parquet(COUNTS)


def read_vectors(file: Path = VECTORS) -> pd.DataFrame:
    """Return the reference corpus's vectors, indexed by noun and not normalized."""
    with np.load(file) as arrays:
        return pd.DataFrame(arrays["vectors"], index=arrays["nouns"].tolist())


def write_vectors(vectors: pd.DataFrame, file: Path) -> None:
    """Save in float16, which halves the size and changes a cosine by less than 0.001."""
    with write_atomically(file) as temporary_path:
        np.savez_compressed(temporary_path, nouns=vectors.index.to_numpy(str), vectors=vectors.to_numpy("float16"))


def read_metaphor_shares() -> pd.Series:
    """Return the share of each common verb's sampled uses that the tagger classifies as metaphors."""
    return pd.read_csv(SHARES, keep_default_na=False, index_col="verb")["metaphor_share"]


def read_calibration() -> dict[str, float]:
    """Return the fields of `tagging.evaluation.Calibration`."""
    return json.loads(CALIBRATION.read_bytes())


def read_novelty_weights() -> pd.Series:
    """Return the novelty regression's intercept and weights, indexed by feature."""
    return pd.read_csv(NOVELTY_WEIGHTS, index_col="feature")["weight"]


def read_combined_config() -> dict[str, Any]:
    """Return the fields of the combined predictor's `choice.features.FeatureConfig`."""
    return json.loads(COMBINED_CONFIG.read_bytes())


def read_combined_weights() -> pd.DataFrame:
    """Return the combined predictor's `mean` and `weight`, indexed by task and feature."""
    return pd.read_csv(COMBINED_WEIGHTS, index_col=["task", "feature"])
