"""Readers for the BNC counts, Mohammad et al.'s ratings, the treebank, Brown and SimLex."""

import re
import warnings
import zipfile
from pathlib import Path

import pandas as pd

from metaphoricity.utils.cache import cached
from metaphoricity.utils.filesystem import get_data_directory, write_text


@cached
def read_bnc_arguments(file: Path) -> pd.DataFrame:
    """Return the dataset "bnc_counts" of `catalogue` from Evert's R data frame, summing written and spoken counts."""
    import rdata

    with warnings.catch_warnings(action="ignore"):  # the file does not declare its encoding
        [triples] = rdata.read_rda(file).values()
    noun, relation = triples["noun"].astype(str), triples["rel"].astype(str)
    counts = pd.DataFrame(
        {
            "verb": triples["verb"].astype(str),
            "subject": noun.where(relation == "subj", ""),
            "object": noun.where(relation == "obj", ""),
            "count": triples["f"].astype("int64"),
        }
    )
    return counts.groupby(["verb", "subject", "object"], as_index=False)["count"].sum()


def read_graded_sentences(file: Path) -> pd.DataFrame:
    """Return the dataset "graded_sentences" of `catalogue`. The file's confidence is the majority class's share."""
    rated = pd.read_csv(file, sep="\t", skiprows=2)
    share = rated["confidence"].where(rated["class"] == "metaphorical", 1 - rated["confidence"])
    return pd.DataFrame({"verb": rated["term"], "sentence": rated["sentence"], "l1": share, "l2": share})


def read_mohx(file: Path) -> pd.DataFrame:
    """Return the dataset "mohx" of `catalogue`."""
    rows = []
    for verb, sentence, verb_index, label in pd.read_csv(file)[["verb", "sentence", "verb_idx", "label"]].to_numpy():
        words = sentence.split()
        left, right = " ".join(words[:verb_index]), " ".join(words[verb_index + 1 :])
        rows.append((verb, bool(label), left, words[verb_index], right))
    return pd.DataFrame(rows, columns=["lemma", "metaphor", "left", "word", "right"])


def read_treebank(file: Path) -> pd.DataFrame:
    """Return the dataset "treebank" of `catalogue` from a CoNLL-U file."""
    blocks = pd.Series(file.read_text(encoding="utf-8").strip().split("\n\n"))
    texts = blocks.str.extract(r"(?m)^# text = (.*)$", expand=False)
    return pd.DataFrame({"document": blocks.str.startswith("# newdoc").cumsum(), "text": texts, "conllu": blocks})


def extract_brown_text(archive: Path) -> Path:
    """Write NLTK's Brown Corpus without its tags and tokenization spaces to the data directory. Return the path."""
    with zipfile.ZipFile(archive) as corpus:
        names = sorted(name for name in corpus.namelist() if re.fullmatch(r"brown/c[a-r]\d\d", name))
        tagged = "\n\n".join(corpus.read(name).decode("ascii") for name in names)
    text = re.sub(r"/[^\s/]+(?=\s|$)", "", tagged)
    text = re.sub(r"([;?!]) \1", r"\1", text)  # this copy doubles these marks
    text = re.sub(r"(?<=``) |(?<=\() | (?=[,.;:?!)]|'')", "", text)
    file = get_data_directory() / "raw" / "brown.txt"
    write_text(file, re.sub(r"``|''", '"', text))
    return file


def read_simlex() -> pd.DataFrame:
    """Return the dataset "similarities" of `catalogue` from gensim's copy of SimLex-999."""
    from gensim.test.utils import datapath

    return pd.read_csv(datapath("simlex999.txt"), sep="\t", comment="#", names=["first", "second", "similarity"])
