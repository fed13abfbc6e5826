"""Model-written pairs of sentences: one word in a fresh metaphor, and used literally.

No lemma of "development" or "test" is in another set. Only the student tagger is trained on "further_training".
"""

import csv
from pathlib import Path

import pandas as pd


def read_pairs(part: str) -> pd.DataFrame:
    """Return a row for each sentence: pair, lemma, word_class, metaphor, left, word, right.

    `part` is "training", "further_training", "development" or "test". Some training pairs have only one sentence,
    such as the literal use of a rare verb.
    """
    pairs = pd.read_csv(Path(__file__).with_name(f"{part}.tsv"), sep="\t", quoting=csv.QUOTE_NONE)
    uses = pairs.melt(["lemma", "word_class"], ignore_index=False).dropna().sort_index(kind="stable")
    segments = uses["value"].str.extract(r"(?P<left>.*)\*(?P<word>.+)\*(?P<right>.*)")
    uses = uses.assign(metaphor=uses["variable"] == "metaphorical", **segments)
    return uses.drop(columns=["variable", "value"]).reset_index(names="pair")
