"""WordNet's verb senses, and their uses in WordNet's examples and in SemCor."""

import functools
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from metaphoricity.nlp.spans import WORD
from metaphoricity.utils.cache import cached

if TYPE_CHECKING:
    from lxml.etree import _Element
    from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

_MAX_SYNONYM_COUNT = 5


@functools.cache
def _open_wordnet(archive: Path) -> WordNetCorpusReader:
    import nltk
    from nltk.corpus.reader import WordNetCorpusReader
    from nltk.data import ZipFilePathPointer

    class EnglishWordNetReader(WordNetCorpusReader):
        def map_wn(self, version: str = "wordnet") -> None:
            """Skip the slow mapping that only other languages' wordnets need."""

    nltk.data.path.append(str(archive.parents[1]))  # NLTK opens only files below the directories of this list
    with warnings.catch_warnings(action="ignore"):
        return EnglishWordNetReader(ZipFilePathPointer(str(archive), "wordnet/"), None)


@cached
def read_senses(wordnet_archive: Path) -> pd.DataFrame:
    """Return the dataset "senses" of `catalogue`."""
    reader = _open_wordnet(wordnet_archive)
    rows = [
        (*_split_entry(entry), sense.name(), sense.definition(), *_describe_sense(sense, entry))
        for entry in sorted(reader.all_lemma_names("v"))
        for sense in dict.fromkeys(lemma.synset() for lemma in reader.lemmas(entry, "v"))
    ]
    return pd.DataFrame(rows, columns=["verb", "phrase", "sense", "gloss", "synonyms", "example", "field", "group"])


def _describe_sense(sense: Synset, entry: str) -> tuple[str, str, str, str]:
    """Return synonyms, example, field and group. An example that uses `entry` is preferred to one with a synonym."""
    synonyms = ", ".join(name.replace("_", " ") for name in sense.lemma_names()[:_MAX_SYNONYM_COUNT])
    example = min(sense.examples(), key=lambda text: entry[:3] not in text.lower(), default="")
    group = min(member.name() for member in [sense, *sense.verb_groups()])
    return synonyms, example, sense.lexname(), group


def _split_entry(entry: str) -> tuple[str, str]:
    verb, _, phrase = entry.lower().partition("_")
    return verb, phrase.replace("_", " ")


@cached
def read_examples(wordnet_archive: Path) -> pd.DataFrame:
    """Return the dataset "sense_examples" of `catalogue`, splitting each example at the first verb of its sense."""
    reader, rows = _open_wordnet(wordnet_archive), []
    for sense in reader.all_synsets("v"):
        sense_verbs = {_split_entry(name)[0] for name in sense.lemma_names()}
        for example in sense.examples():
            for word in WORD.finditer(example):
                # The public morphy() returns one base form, and *saw* and *found* have two.
                if verbs := [base for base in reader._morphy(word[0].lower(), "v") if base in sense_verbs]:
                    left, right = example[: word.start()].strip(), example[word.end() :].strip()
                    rows.append((verbs[0], sense.name(), left, word[0], right))
                    break
    return pd.DataFrame(rows, columns=["verb", "sense", "left", "word", "right"])


@cached
def read_sense_uses(wordnet_archive: Path, semcor_archive: Path) -> pd.DataFrame:
    """Return the dataset "sense_uses" of `catalogue`. An `id` is the text's name and the use's number in it."""
    senses = _open_wordnet(wordnet_archive).all_synsets("v")
    sense_by_key = {lemma.key(): sense.name() for sense in senses for lemma in sense.lemmas()}
    rows = []
    for text_name, sentence in _iterate_semcor_sentences(semcor_archive):
        words = [(token.text or "").replace("_", " ") for token in sentence]
        for index, token in enumerate(sentence):
            # A token with two senses, or with a sense that WordNet 3.0 lacks, has no entry.
            if sense := sense_by_key.get(f"{token.get('lemma')}%{token.get('lexsn')}"):
                word, _, phrase = words[index].partition(" ")
                left, right = " ".join(words[:index]), " ".join([phrase, *words[index + 1 :]]).strip()
                rows.append((*_split_entry(token.get("lemma")), sense, left, word, right, text_name))
    uses = pd.DataFrame(rows, columns=["verb", "particle", "sense", "left", "word", "right", "id"])
    return uses.assign(id=uses["id"] + "." + (uses.groupby("id").cumcount() + 1).astype("str"))


def _iterate_semcor_sentences(semcor_archive: Path) -> Iterator[tuple[str, _Element]]:
    from lxml import etree

    with zipfile.ZipFile(semcor_archive) as archive:
        for name in sorted(name for name in archive.namelist() if name.endswith(".xml")):
            for sentence in etree.fromstring(archive.read(name)).iter("s"):
                yield Path(name).stem, sentence
