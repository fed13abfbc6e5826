"""Tables about words: verb-argument counts and norms, as published or in a plainer layout."""

import pandas as pd

from metaphoricity.io.tables import Source, Table
from metaphoricity.utils.errors import InputError

CONTEXT_COLUMNS = ["verb", "subject", "object"]
EMOTIONS = ["joy", "anger", "sadness", "fear", "disgust"]
_WORD_ALIASES = dict.fromkeys(["lemma", "term", "words"], "word")


def sum_counts(counts: pd.DataFrame) -> pd.DataFrame:
    return counts.groupby(CONTEXT_COLUMNS, as_index=False)["count"].sum()


def read_counts(source: Source, content: bytes | None = None) -> pd.DataFrame:
    """Return verb, subject, object and count. An absent argument is "", and repeated contexts are summed."""
    table = Table(source, [*CONTEXT_COLUMNS, "count"], content=content)
    counts = pd.DataFrame({role: table.read_text(role).str.lower() for role in ("subject", "object")})
    table.raise_for_rows((counts == "").all(axis=1), "verb", "has neither subject nor object")
    return sum_counts(counts.assign(verb=table.read_words("verb"), count=table.read_counts("count")))


def read_concreteness(source: Source) -> pd.DataFrame:
    """Return word, concreteness, word_class. Brysbaert et al.'s column names are understood."""
    table = Table(source, ["word", "concreteness"], _WORD_ALIASES | {"conc.m": "concreteness", "dom_pos": "word_class"})
    norms = {
        "concreteness": table.read_numbers("concreteness"),
        "word_class": table.read_text("word_class").str.lower(),
    }
    return _index_by_word(table, "word", norms)


def read_emotions(source: Source) -> pd.DataFrame:
    """Return word and five basic emotions. The words' column may be unnamed, as in MEmoLon."""
    table = Table(source, EMOTIONS, _WORD_ALIASES)
    others = table.cells.drop(columns=EMOTIONS)
    word_columns = (
        ["word"] if "word" in others else [name for name in others if others[name].str.isalpha().mean() > 0.5]
    )
    if len(word_columns) != 1:
        raise InputError(f"{table.name}: it is not clear which column holds the words. Name it word.")
    return _index_by_word(table, word_columns[0], {emotion: table.read_numbers(emotion) for emotion in EMOTIONS})


def read_affect(source: Source) -> pd.DataFrame:
    """Return word, valence, arousal. Warriner et al.'s column names are understood."""
    names = {"v.mean.sum": "valence", "a.mean.sum": "arousal"}
    table = Table(source, ["word", *names.values()], _WORD_ALIASES | names)
    return _index_by_word(table, "word", {name: table.read_numbers(name, optional=True) for name in names.values()})


def read_acquisition(source: Source) -> pd.DataFrame:
    """Return word, age_of_acquisition. Kuperman et al.'s column names are understood."""
    name = "age_of_acquisition"
    table = Table(source, ["word", name], _WORD_ALIASES | {"rating.mean": name, "aoa": name})
    return _index_by_word(table, "word", {name: table.read_numbers(name, optional=True)})


def _index_by_word(table: Table, column: str, norms: dict[str, pd.Series]) -> pd.DataFrame:
    """Where a list has *war* and *War*, the lower-case entry is the word's. In a word list, NA is a word too."""
    entries = table.raw_cells[column].astype("str").fillna("").str.strip()
    table.raise_for_rows(entries == "", column, "is empty")
    table.raise_for_summaries(column)
    words = entries.str.lower()
    is_preferred = (words == entries) | ~words.isin(words[words == entries])
    return pd.DataFrame({"word": words} | norms)[is_preferred].reset_index(drop=True)
