"""The table that every predictor returns."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from metaphoricity.stimuli.sentence_pairs import SIDES

NO_ARGUMENT = "no argument was found"
TRUNCATED = "the text was cut to fit the model"
_NOTE_SEPARATOR = "; "


def predictions(items: pd.DataFrame, predictor: str, score: ArrayLike, **details: ArrayLike) -> pd.DataFrame:
    """Build a table of predictions, in the format that `evaluate` takes.

    Parameters
    ----------
    items : pandas.DataFrame
        The items that were scored. Only the `id` column is read.
    predictor : str
        The predictor's name.
    score : array-like of float
        A score for each item, matched by position. A positive score chooses the metaphorical candidate and a
        negative one the literal. 0 and NaN give no choice.
    **details : array-like or scalar
        Further columns, also matched by position.

    Returns
    -------
    pandas.DataFrame
        A row for each item, with a default index: `id`, `predictor`, `score`, `choice` ("metaphorical", "literal"
        or NaN), and then `details`.

    Raises
    ------
    ValueError
        If `score` is not numeric, or it or an array in `details` differs in length from `items`.
    """
    score = np.asarray(score, dtype=float)
    columns = {"id": items["id"].to_numpy(), "predictor": predictor, "score": score, "choice": make_choices(score)}
    return pd.DataFrame(columns | {name: np.asarray(values) for name, values in details.items()})


def make_choices(score: np.ndarray | pd.Series) -> pd.Series:
    """Return "metaphorical" for a positive score, "literal" for a negative one, and NaN for 0 or NaN."""
    return pd.Series(np.where(score > 0, *SIDES), dtype="str").where(np.abs(score) > 0)


def make_notes(note_masks: Mapping[str, ArrayLike]) -> pd.Series:
    """Return a `notes` column. `note_masks` maps each note to a boolean mask of the rows that it applies to."""
    return join_notes(*(np.where(mask, note, "") for note, mask in note_masks.items()))


def join_notes(*columns: Iterable[str]) -> pd.Series:
    """Merge `notes` columns by position, in order, without empty or duplicate notes."""
    merged = []
    for cells in zip(*columns, strict=True):
        notes = [note for cell in cells for note in cell.split(_NOTE_SEPARATOR) if note]
        merged.append(_NOTE_SEPARATOR.join(dict.fromkeys(notes)))
    return pd.Series(merged, dtype="str")


def stack_predictions(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `tables` without their detail columns, with each key as the `predictor`."""
    renamed = [table[["id", "predictor", "score", "choice"]].assign(predictor=name) for name, table in tables.items()]
    return pd.concat(renamed, ignore_index=True)
