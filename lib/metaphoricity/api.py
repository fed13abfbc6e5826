"""The public functions. They join the readers to the computations, and supply the default data."""

import inspect
from collections.abc import Callable, Iterable
from typing import Any

import pandas as pd

from metaphoricity.choice.coherence import predict_coherence
from metaphoricity.choice.ensemble import predict_combined
from metaphoricity.choice.frequency import predict_frequency
from metaphoricity.choice.norms import predict_abstractness, predict_emotionality
from metaphoricity.choice.predictions import join_notes
from metaphoricity.choice.probability import predict_causal, predict_cloze
from metaphoricity.corpora.counting import resolve_counts
from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import load_dataset
from metaphoricity.io.tables import Source, Table
from metaphoricity.io.texts import Texts, collect_texts
from metaphoricity.nlp.normalization import normalize_line, normalize_text
from metaphoricity.nlp.roles import locate_verbs
from metaphoricity.nlp.spans import strip_target_marks
from metaphoricity.pom_index.lexicon import POM_COLUMNS, look_up_verbs
from metaphoricity.stimuli.expressions import add_expressions, add_pairs
from metaphoricity.stimuli.items import MAX_ITEMS, Columns, check_items
from metaphoricity.tagging.metaphors import report_exclusions, tag_texts
from metaphoricity.utils.errors import InputError, check_choice, check_strings

PREDICTORS: dict[str, Callable[..., pd.DataFrame]] = {
    "frequency": predict_frequency,
    "abstractness": predict_abstractness,
    "emotionality": predict_emotionality,
    "coherence": predict_coherence,
    "cloze": predict_cloze,
    "causal": predict_causal,
    "combined": predict_combined,
}
MAX_SENTENCE_LENGTH = 10_000  # characters
# The option that holds a predictor's table, and the dataset that it defaults to.
_TABLE_OPTIONS = {
    "frequency": ("counts", "counts"),
    "abstractness": ("norms", "concreteness"),
    "emotionality": ("norms", "emotions"),
}


def load_discourses() -> pd.DataFrame:
    """Load the 1,000 items of Piccirilli & Schulte im Walde (2022), which are downloaded on first use.

    Returns
    -------
    DataFrame
        The columns of `read_items`, and `vote_share`, `discourse_rating` and `verbatim`.

    Raises
    ------
    Unavailable
        If the download fails.
    """
    return load_dataset("items")


def read_items(file: Source | Table, columns: Columns = None) -> pd.DataFrame:
    """Read stimuli as items: a text with a slot, and a metaphorical and a literal candidate for it.

    Parameters
    ----------
    file : str, Path or DataFrame
        A table with `before`, `metaphorical` and `literal`; or `text`, with a slot such as `[grasp / understand]`; or
        whole sentences, under `metaphorical` and `literal` or under `item`, `condition` and `sentence`.
    columns : dict or str, optional
        The table's headings for those names, as `{"item": "Set"}` or `"item=Set"`.

    Returns
    -------
    DataFrame
        `id`, `before`, `metaphorical`, `literal`, `after`, `pair` and the table's other columns.
        A warning lists each row of whole sentences that makes no item.

    Raises
    ------
    InputError
        If the header is missing or ambiguous, or a slot is invalid. The message names the row.
    """
    return add_pairs(check_items(file, columns))


def predict(items: pd.DataFrame, predictor: str, **options: Any) -> pd.DataFrame:
    """Predict whether a writer would choose each item's metaphorical or literal candidate.

    Parameters
    ----------
    items : DataFrame
        Anything that `read_items` takes or returns.
    predictor : str
        frequency, abstractness, emotionality, coherence, cloze, causal or combined.
    **options
        The keyword arguments of the predictor's function in `PREDICTORS`. `counts` and `norms` take a frame or a
        file. frequency also takes `counts="bnc"`, or a `corpus` in place of `counts`.

    Returns
    -------
    DataFrame
        `id`, `predictor`, `score` (above 0 favours the metaphor), `choice`, the predictor's details and `notes`.

    Raises
    ------
    InputError
        If `items`, `predictor` or an option is invalid.
    Unavailable
        If a dataset or model cannot be downloaded.
    """
    check_choice("predictor", predictor, PREDICTORS)
    items = check_items(items)
    scored = PREDICTORS[predictor](items, **_resolve_options(predictor, options))
    parse_notes = add_expressions(items)["notes"]
    return scored.drop(columns="notes", errors="ignore").assign(
        notes=join_notes(parse_notes, scored.get("notes", parse_notes))
    )


def _resolve_options(predictor: str, options: dict[str, Any]) -> dict[str, Any]:
    """Check the names of `options`, and load the predictor's table."""
    if predictor == "frequency" and "corpus" in options and "counts" not in options:
        options["counts"] = resolve_counts(options.pop("corpus"))
    _, *valid_options = inspect.signature(PREDICTORS[predictor]).parameters
    for option in options:
        check_choice(f"{predictor} option", option, valid_options)
    if predictor in _TABLE_OPTIONS:
        option, dataset = _TABLE_OPTIONS[predictor]
        options[option] = load_dataset(dataset, options.get(option))
    return options


def metaphors(texts: Texts, *, device: str = "auto") -> pd.DataFrame:
    """Find the metaphors in English texts.

    Parameters
    ----------
    texts : str, Path, list of them, Series or DataFrame
        A string is a text. A Path, Series or DataFrame is read as by `read_texts`.
    device : str
        auto, cpu, cuda or mps.

    Returns
    -------
    DataFrame
        A row for each word: `text` (its text's id, or a string's position in the list), `sentence`, `start` and `end`
        (offsets into the text as given), `word`, `lemma`, `word_class`, `metaphoricity` (a probability), `metaphor`
        (the verdict) and a metaphor's `novelty`, from -1 (conventional) to 1 (novel).
        URLs, speakers' names, other languages and the like have no rows: a warning says so, and `attrs["excluded"]`
        has their word counts by reason.

    Raises
    ------
    InputError
        If no text can be read, or the input exceeds 200,000 texts or 30 million characters.
    Unavailable
        If the encoder cannot be downloaded.
    """
    texts_by_id = collect_texts(texts)
    excluded = report_exclusions(texts_by_id)
    words = tag_texts(texts_by_id, device)
    words["novelty"] = words["novelty"].where(words["metaphor"])
    words.attrs = {"excluded": excluded} if excluded else {}
    return words


def novelty(sentences: Iterable[str], *, device: str = "auto") -> pd.DataFrame:
    """Score how novel each verb of some sentences would be as a metaphor, whatever the tagger's verdict.

    Parameters
    ----------
    sentences : str or list of str
    device : str
        auto, cpu, cuda or mps.

    Returns
    -------
    DataFrame
        A row for each verb: `sentence`, `verb` (its lemma), `pom`, `novelty`, `word`, `number` (the sentence's
        position), `metaphoricity`, `metaphor` and `pom_percentile`. A sentence with no verb has one empty row.

    Raises
    ------
    InputError
        If there are over 200,000 sentences, or one has over 10,000 characters.
    Unavailable
        If the encoder cannot be downloaded.
    """
    texts = check_strings("Sentences", sentences)
    if len(texts) > MAX_ITEMS or max(map(len, texts), default=0) > MAX_SENTENCE_LENGTH:
        raise InputError(f"The limit is {MAX_ITEMS:,} sentences of {MAX_SENTENCE_LENGTH:,} characters each.")
    unmarked = collect_texts(list(map(strip_target_marks, texts)))
    report_exclusions(unmarked)
    uses = _score_verbs([normalize_line(normalize_text(text).text) for text in unmarked.values()], device)
    table = pd.DataFrame({"sentence": texts, "number": range(len(texts))}).merge(uses, how="left", on="number")
    return table[
        ["sentence", "verb", "pom", "novelty", "word", "number", "metaphoricity", "metaphor", "pom_percentile"]
    ]


def _score_verbs(sentences: list[str], device: str) -> pd.DataFrame:
    words = tag_texts(dict(enumerate(sentences)), device)[["text", "start", "novelty", "metaphoricity", "metaphor"]]
    words = words.rename(columns={"text": "number"}).astype({"number": "int64", "metaphor": "boolean"})
    # The verb may be the last part of a hyphenated word, so the offsets need not be equal.
    uses = pd.merge_asof(
        locate_verbs(sentences).sort_values("start"), words.sort_values("start"), on="start", by="number"
    )
    uses[POM_COLUMNS] = look_up_verbs(uses["verb"], shipped.read_lexicon())[POM_COLUMNS]
    return uses
