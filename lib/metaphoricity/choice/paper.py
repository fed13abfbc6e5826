"""The set of predictors that Piccirilli & Schulte im Walde (2022) compare."""

from collections.abc import Sequence

import pandas as pd

from metaphoricity.choice.coherence import predict_coherence
from metaphoricity.choice.frequency import predict_frequency
from metaphoricity.choice.norms import WORD_CLASS_SETTINGS, predict_abstractness, predict_emotionality
from metaphoricity.choice.predictions import stack_predictions
from metaphoricity.choice.probability import predict_cloze

WHOLE_EXPRESSION = "cloze, whole expression"  # the paper masks the argument with the verb


def predict_as_in_paper(
    items: pd.DataFrame,
    counts: pd.DataFrame,
    concreteness: pd.DataFrame,
    emotions: pd.DataFrame,
    model: str,
    large_models: Sequence[str] = (),
    device: str = "auto",
) -> pd.DataFrame:
    """Return the stacked predictions of all five predictors, with abstractness for each word class.

    `model` is the masked model for coherence and cloze. Each of `large_models` adds a further cloze predictor.
    """
    tables = {"frequency": predict_frequency(items, counts)}
    for word_class in WORD_CLASS_SETTINGS:
        tables[f"abstractness, {word_class}"] = predict_abstractness(items, concreteness, word_class)
    tables["emotionality"] = predict_emotionality(items, emotions)
    tables["coherence"] = predict_coherence(items, model, device=device)
    tables["cloze"] = predict_cloze(items, model, device=device)
    tables[WHOLE_EXPRESSION] = predict_cloze(items, model, mask="expression", device=device)
    for large_model in large_models:
        tables[f"cloze, {large_model.split('/')[-1]}"] = predict_cloze(items, large_model, device=device)
    return stack_predictions(tables)
