"""The VU Amsterdam Metaphor Corpus with its novelty scores, and Parde & Nielsen's ratings of its words."""

from pathlib import Path

import pandas as pd

from metaphoricity.utils.cache import cached

_USE_COLUMNS = ["id", "verb", "particle", "left", "word", "right"]
_TEI = "{http://www.tei-c.org/ns/1.0}"
_XML_ID = "{http://www.w3.org/XML/1998/namespace}id"

_ACADEMIC_TEXTS = "a6u acj alp amm as6 b17 b1g clp clw crs cty ea7 ecv ew1 fef"
_FICTION_TEXTS = "ab9 ac2 bmw bpa c8t cb5 ccw cdb faj fet fpb g0l"
_GENRES = dict.fromkeys(_ACADEMIC_TEXTS.split(), "academic") | dict.fromkeys(_FICTION_TEXTS.split(), "fiction")
_WORD_CLASSES = {"VV": "verb", "NN": "noun", "AJ": "adjective", "AV": "adverb"}
_HELD_OUT_STRIDE = 7


@cached
def read_tokens(file: Path) -> pd.DataFrame:
    """Return every word and punctuation mark, with the 0-based index of its sentence in the whole corpus."""
    from lxml import etree

    rows = []
    for sentence_index, sentence in enumerate(etree.parse(file).iter(f"{_TEI}s")):
        text_name = next(sentence.iterancestors(f"{_TEI}text"), sentence).get(_XML_ID, "")
        location = text_name, sentence.get("n", "")
        particles = {
            seg.get("corresp").lstrip("#"): "".join(seg.itertext()).strip().lower()
            for seg in sentence.iterfind(f".//{_TEI}seg[@corresp]")
        }
        for position, token in enumerate(sentence.iter(f"{_TEI}w", f"{_TEI}c")):
            # An mrw is a metaphor-related word. Every one counts, since type="lit" marks a direct metaphor.
            segments = token.findall(f".//{_TEI}seg[@function='mrw']")
            attributes = segments[0].attrib if segments else {}
            word, lemma = " ".join("".join(token.itertext()).split()), token.get("lemma", "")
            tag, novelty = token.get("type", ""), float(attributes.get("score", "nan"))
            particle = particles.get(attributes.get(_XML_ID), "")
            rows.append((sentence_index, position, word, lemma, tag, bool(segments), novelty, particle, *location))
    columns = ["sentence", "position", "word", "lemma", "tag", "metaphor", "novelty", "particle"]
    return pd.DataFrame(rows, columns=[*columns, "text", "sentence_name"])


def _select_lexical_verbs(tokens: pd.DataFrame) -> pd.DataFrame:
    """Return the lexical verbs with their context. Of an ambiguous tag (VVG-AJ0), the first part is the likelier."""
    words = tokens.groupby("sentence")["word"].agg(list)
    verbs = tokens[tokens["tag"].str.startswith("VV")]
    locations = list(zip(verbs["sentence"], verbs["position"], strict=True))
    return verbs.assign(
        id=[f"s{sentence}w{position}" for sentence, position in locations],
        verb=verbs["lemma"].str.lower(),
        left=[" ".join(words[sentence][:position]) for sentence, position in locations],
        right=[" ".join(words[sentence][position + 1 :]) for sentence, position in locations],
    )


def read_metaphors(file: Path) -> pd.DataFrame:
    """Return the dataset "metaphors" of `catalogue`."""
    verbs = _select_lexical_verbs(read_tokens(file))
    uses = verbs[verbs["metaphor"] & verbs["novelty"].notna()]
    return uses[[*_USE_COLUMNS, "novelty"]].reset_index(drop=True)


def read_literal_verbs(file: Path) -> pd.DataFrame:
    """Return the dataset "literal_verbs" of `catalogue`."""
    verbs = _select_lexical_verbs(read_tokens(file))
    return verbs.loc[~verbs["metaphor"], _USE_COLUMNS].reset_index(drop=True)


def read_rated_verbs(corpus: Path, *rating_files: Path) -> pd.DataFrame:
    """Return the dataset "ratings" of `catalogue`, pooling the ratings of word pairs by verb token.

    `attrs["pairs"]` counts the rated word pairs: those kept, those whose word is no verb, and those unmatched.
    """
    tokens = read_tokens(corpus)
    pairs = pd.concat(map(pd.read_csv, rating_files), ignore_index=True)
    rated = pairs["ID"].str.extract(r"^(?P<sentence>\d+)__.*__(?P<form>.*)_(?P<rated_position>\d+)$")
    rated = rated.astype({"sentence": int, "rated_position": int}).assign(form=rated["form"].str.lower())
    matches = rated.reset_index(names="pair").merge(tokens.assign(form=tokens["word"].str.lower()))
    # Their positions count from 1 and follow another tokenization, so a repeated word goes to the nearest token.
    matches["distance"] = (matches["rated_position"] - 1 - matches["position"]).abs()
    matched = matches.sort_values(["distance", "position"]).drop_duplicates("pair")
    verbs = (
        matched[["pair", "sentence", "position"]]
        .merge(_select_lexical_verbs(tokens))
        .sort_values(["sentence", "position"])
    )

    ratings = pairs.loc[verbs["pair"], ["A1", "A2", "A3", "A4", "A5"]].to_numpy()
    verbs = verbs.assign(
        sentence=(verbs["left"] + " " + verbs["word"] + " " + verbs["right"]).str.strip(),
        l1=ratings.mean(axis=1) / 3,
        l2=(ratings > 0).mean(axis=1),
    )
    pooled = verbs.groupby(["id", "verb", "sentence"], as_index=False, sort=False)[["l1", "l2"]].mean()
    pooled.attrs["pairs"] = {
        "rate a verb": len(verbs),
        "rate another word": len(matched) - len(verbs),
        "match no token": len(pairs) - len(matched),
    }
    return pooled


@cached
def read_task_words(corpus: Path, training_verbs: Path, test_verbs: Path, test_content: Path) -> pd.DataFrame:
    """Return the dataset "vua_words" of `catalogue`, from the corpus and the shared task's three label files."""
    tokens = read_tokens(corpus)
    words = tokens.assign(word=tokens["word"].str.split()).explode("word").dropna(subset="word")
    words = words.reset_index(drop=True).astype({"word": "str"})
    word_numbers = (words.groupby("sentence").cumcount() + 1).astype("str")
    ids = words["text"] + "_" + words["sentence_name"] + "_" + word_numbers
    training, verbs, content = map(_read_task_labels, [training_verbs, test_verbs, test_content])
    labels = pd.concat([training, verbs, content]).groupby(level=0).first()

    bnc_ids = words["text"].str[:3]
    words = words.assign(
        id="s" + words["sentence"].astype("str") + "w" + words["position"].astype("str"),
        genre=bnc_ids.map(_GENRES).fillna("news").mask(bnc_ids.str.startswith("k"), "conversation"),
        lemma=words["lemma"].str.lower(),
        word_class=words["tag"].str[:2].map(_WORD_CLASSES).fillna("other"),
        metaphor=ids.map(labels).fillna(words["metaphor"]).astype(bool),
        task_verb=ids.isin(training.index) | ids.isin(verbs.index),
        task_content=ids.isin(content.index),
    )
    texts = words.groupby("text").agg(genre=("genre", "first"), test=("task_content", "any"))
    rank = texts[~texts["test"]].groupby("genre").cumcount()
    part = (rank % _HELD_OUT_STRIDE == 1).map({True: "held out", False: "training"})
    columns = ["id", "text", "genre", "part", "sentence", "word", "lemma", "word_class", "metaphor", "novelty"]
    return words.assign(part=words["text"].map(part).fillna("test"))[[*columns, "task_verb", "task_content"]]


def _read_task_labels(file: Path) -> pd.Series:
    rows = pd.read_csv(file, names=["id", "label"], dtype="str", index_col="id").drop("id", errors="ignore")
    return rows["label"] == "1"
