"""The spaCy pipeline: loading, lemmatization and sentence splitting."""

import functools
import re
from collections.abc import Iterable
from importlib.util import find_spec
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from metaphoricity.nlp.dictionary import get_lemmas, inflect_verb
from metaphoricity.utils.cache import cached
from metaphoricity.utils.errors import Unavailable

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc, Token
    from thinc.api import Model

SPACY_MODEL = "en_core_web_sm"
WORD_CLASSES = {"NOUN": "noun", "VERB": "verb", "ADJ": "adjective"}
_HYPHEN_INSIDE_WORD = r"(?<=[^\W\d_])-[^\W\d_]"  # spaCy would split *co-opted* into two verbs
# Where LemmInflect's first lemma is a rarer noun, or a singular that is not in use in that sense.
_NOUN_LEMMAS = {"leaves": "leaf", "dice": "dice", "media": "media"} | {
    plural: plural
    for plural in (
        "goods", "thanks", "trousers", "scissors", "jeans", "pants", "breeches", "pyjamas", "pajamas", "outskirts",
        "surroundings", "belongings", "earnings", "proceeds", "whereabouts", "environs", "annals", "bowels", "tidings",
    )
}  # fmt: skip
_CACHED_WORD_COUNT = 400_000


def check_spacy_model() -> None:
    """Raise `Unavailable` if the English model is not installed, without importing spaCy."""
    if find_spec(SPACY_MODEL) is None:
        raise Unavailable(f"spaCy's English model is missing. Run: python -m spacy download {SPACY_MODEL}")


@functools.cache
def load_pipeline() -> Language:
    """Return the shared English pipeline, which keeps hyphenated words whole and has no entity recognizer."""
    check_spacy_model()
    import spacy
    from thinc.api import Model

    nlp = spacy.load(SPACY_MODEL, exclude=["ner"])
    infixes = "|".join(nlp.Defaults.infixes)
    nlp.tokenizer.infix_finditer = re.compile(f"(?!{_HYPHEN_INSIDE_WORD})(?:{infixes})").finditer
    nlp.tokenizer.max_cache_size = _CACHED_WORD_COUNT
    encoder = nlp.get_pipe("tok2vec").model
    for layer in encoder.walk():
        layer.ops.use_blis = False  # NumPy's BLAS uses wider SIMD instructions than spaCy's BLIS
    embedding = encoder.get_ref("embed")
    encoder.replace_node(embedding, Model("embed_distinct", _embed_distinct_words, layers=list(embedding.layers)))
    lemma_index = nlp.get_pipe("lemmatizer").lookups.get_table("lemma_index")
    for word_class, lemmas in list(lemma_index.items()):
        lemma_index[word_class] = set(lemmas)  # spaCy would search these lists linearly for every new word
    return nlp


def _embed_distinct_words(model: Model, docs: list[Doc], is_train: bool) -> tuple[list[np.ndarray], None]:
    """Run the forward pass of spaCy's context-free embedding layers once for each distinct word of a batch."""
    extract_features, *layers = model.layers
    features = np.vstack(extract_features.predict(docs))
    packed_rows = features.view(f"V{features.shape[1] * features.itemsize}").ravel()
    _, first_indices, inverse = np.unique(packed_rows, return_index=True, return_inverse=True)
    activations = [features[first_indices]]
    for layer in layers:
        activations = layer.predict(activations)
    return np.split(activations[0][inverse], np.cumsum([len(doc) for doc in docs])[:-1]), None


def analyze_tokens(doc: Doc) -> list[tuple[str, str, str, int, str]]:
    """Return lemma, word class, tag, head (from 1) and relation for each token of a tagged and parsed `doc`.

    The attribute ruler and the lemmatizer need not have run. They take a third of the pipeline's time, so their
    results are memoized by form, tag and relation.
    """
    rows = []
    for token in doc:
        form, tag, relation = token.text, token.tag_, token.dep_
        lemma, word_class = _analyze_word(form, tag, relation)
        if word_class == "VERB" and len(get_lemmas(form)) > 1:
            lemma = lemmatize_verb(token)
        rows.append((lemma, word_class, tag, token.head.i + 1, relation))
    return rows


@functools.lru_cache(_CACHED_WORD_COUNT)
def _analyze_word(form: str, tag: str, relation: str) -> tuple[str, str]:
    from spacy.tokens import Doc

    nlp = load_pipeline()
    doc = Doc(nlp.vocab, [form], tags=[tag], heads=[0], deps=[relation])
    [token] = nlp.get_pipe("lemmatizer")(nlp.get_pipe("attribute_ruler")(doc))
    return lemmatize_token(token), token.pos_


def lemmatize_token(token: Token) -> str:
    """Return the dictionary's lemma in lower case, or spaCy's rule-based one for a word that the dictionary lacks."""
    if token.pos_ == "VERB":
        return lemmatize_verb(token)
    if token.pos_ == "NOUN" and token.lower_ in _NOUN_LEMMAS:
        return _NOUN_LEMMAS[token.lower_]
    lemmas = get_lemmas(token.text, token.pos_) if token.pos_ in ("NOUN", "ADJ") else ()
    if not lemmas:
        return token.lemma_.lower()
    return token.lower_ if token.tag_ in ("NN", "JJ") and token.lower_ in lemmas else lemmas[0]


def lemmatize_verb(token: Token) -> str:
    """Return the token's lemma as a verb, whatever its tag. spaCy's own rules lemmatize *hoping* as *hop*."""
    lemmas = get_lemmas(token.text)
    if len(lemmas) < 2:
        return lemmas[0] if lemmas else token.lemma_.lower()
    if {"lie", "fall"} & set(lemmas) and any(child.dep_ == "dobj" for child in token.children):
        return token.lower_  # a transitive *lay* or *fell* is a base form
    for tag in _list_verb_tags(token):
        if lemma := next((lemma for lemma in lemmas if token.lower_ in inflect_verb(lemma, tag)), None):
            return lemma
    return lemmas[0]


def _list_verb_tags(token: Token) -> list[str]:
    """Return the likeliest Penn Treebank tags of an ambiguous verb form, in order.

    The tagger often takes an irregular past tense (*wound*, *found*, *ground*) for another verb's base form.
    """
    auxiliaries = [child for child in token.children if child.dep_ in ("aux", "auxpass")]
    previous = auxiliaries[-1] if auxiliaries else token.nbor(-1) if token.i > 0 else token
    if previous.tag_ in ("MD", "TO"):  # "will not found"
        return ["VB"]
    tag = token.tag_ if token.tag_.startswith("VB") else "VB"
    may_be_mistagged = tag in ("VB", "VBP") and not auxiliaries
    return ["VBD", tag] if may_be_mistagged and _has_past_tense_cue(token) else [tag]


def _has_past_tense_cue(verb: Token) -> bool:
    """Return whether `verb` has a third-person singular subject, or any subject and a particle."""
    subjects = [child for child in verb.children if child.dep_ == "nsubj"]
    is_third_singular = any(word.tag_ in ("NN", "NNP") or word.lower_ in ("he", "she", "it") for word in subjects)
    has_particle = any(child.dep_ == "prt" for child in verb.children)
    return bool(subjects) and (is_third_singular or has_particle)


def split_prefixes(prefixes: Iterable[str]) -> list[list[str]]:
    """Split each text before a slot into sentences. The last is the start of the slot's sentence, and may be empty."""
    return [list(parts) for parts in _split_prefixes(list(prefixes))["parts"]]


@cached
def _split_prefixes(prefixes: list[str]) -> pd.DataFrame:
    import spacy

    splitter = spacy.blank("en")
    splitter.add_pipe("sentencizer")
    parts = []
    docs = splitter.pipe(f"{prefix} x" for prefix in prefixes)  # x is a placeholder for the slot
    for prefix, doc in zip(prefixes, docs, strict=True):
        text = doc.text
        starts = sorted({text.rfind(" ", 0, sentence.start_char) + 1 for sentence in doc.sents})
        parts.append([prefix[start:end].strip() for start, end in pairwise([*starts, len(prefix)])])
    return pd.DataFrame({"parts": parts})


def lemmatize_texts(texts: Iterable[str]) -> pd.DataFrame:
    """Return a row for each word: the index of its `text`, its `lemma` and its `word_class`."""
    return _lemmatize_texts(list(texts))


@cached
def _lemmatize_texts(texts: list[str]) -> pd.DataFrame:
    rows = [
        (text_index, lemmatize_token(token), WORD_CLASSES.get(token.pos_, "other"))
        for text_index, doc in enumerate(load_pipeline().pipe(texts, disable=["parser"], batch_size=64))
        for token in doc
        if any(map(str.isalpha, token.text))
    ]
    return pd.DataFrame(rows, columns=["text", "lemma", "word_class"])
