"""Normalized text as a frame of tokens, with their offsets, sentences, lemmas and word classes."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import pandas as pd

from metaphoricity.nlp.normalization import PARAGRAPH, normalize_line
from metaphoricity.nlp.pipeline import WORD_CLASSES, lemmatize_token, load_pipeline
from metaphoricity.nlp.spans import Span

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

MAX_PASSAGE_LENGTH = 5000  # characters
_CLASS_BY_TAG = WORD_CLASSES | {"ADV": "adverb"}
_AUXILIARIES = {"be", "do", "have"}  # VUAMC does not count them as verbs, in any use
_PASSAGE_ENDS = [re.compile(rf"(?s).*{end}") for end in (r"[a-z]{3}[.!?]['\"]?\s", r"\n", r"\s", "")]  # best first
_DASH = re.compile("-{2,}|[—–]+")  # spaCy leaves one inside a word when another mark is beside it


def find_passages(text: str) -> Iterator[Span]:
    """Yield the paragraphs' spans. One over `MAX_PASSAGE_LENGTH` is split, after a sentence if possible."""
    for paragraph in PARAGRAPH.finditer(text):
        start, end = paragraph.span()
        while end - start > MAX_PASSAGE_LENGTH:
            prefixes = (pattern.match(text, start, start + MAX_PASSAGE_LENGTH) for pattern in _PASSAGE_ENDS)
            split_offset = next(prefix.end() for prefix in prefixes if prefix)
            yield start, split_offset
            start = split_offset
        yield start, end


def tokenize_passages(passages: Sequence[str]) -> pd.DataFrame:
    """Return passage, sentence, start, end, word, lemma and word_class for each word and punctuation mark."""
    nlp, rows, sentence_index = load_pipeline(), [], -1
    spans = [_find_token_spans(passage, nlp) for passage in passages]
    docs = map(partial(_make_doc, nlp=nlp), passages, spans, strict=True)
    # The small model that only finds sentences takes a fraction of the parser's time.
    for index, doc in enumerate(nlp.get_pipe("senter").pipe(nlp.pipe(docs, disable=["parser"], batch_size=32))):
        for token, span in zip(doc, spans[index], strict=True):
            sentence_index += bool(token.is_sent_start)
            lemma = lemmatize_token(token)
            word_class = "other" if lemma in _AUXILIARIES else _CLASS_BY_TAG.get(token.pos_, "other")
            rows.append((index, sentence_index, *span, token.text, lemma, word_class))
    dtypes = dict.fromkeys(["passage", "sentence", "start", "end"], "int64")
    dtypes |= dict.fromkeys(["word", "lemma", "word_class"], "str")
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)


def _find_token_spans(text: str, nlp: Language) -> list[Span]:
    """A hyphenated word is one token, as in VUAMC."""
    spans: list[Span] = []
    for token in nlp.tokenizer(_DASH.sub(lambda dash: " " * len(dash[0]), text)):
        if not token.is_space:
            start, end = token.idx, token.idx + len(token)
            continues_word = start > 1 and re.match(r"\w-\w|.\w-\w", text[start - 2 : start + 2])
            spans.append((spans.pop()[0] if continues_word else start, end))
    return sorted(spans + [dash.span() for dash in _DASH.finditer(text)])


def _make_doc(text: str, spans: list[Span], nlp: Language) -> Doc:
    from spacy.tokens import Doc

    has_space = [not text[end : end + 1].strip() for _, end in spans]
    return Doc(nlp.vocab, [text[start:end] for start, end in spans], has_space)


def tokenize_uses(uses: pd.DataFrame) -> pd.DataFrame:
    """Return sentence (the use's position), word and is_use for each token of `uses` (left, word, right)."""
    tokenizer, rows = load_pipeline().tokenizer, []
    for index, (left, word, right) in enumerate(uses[["left", "word", "right"]].to_numpy()):
        rows += [(index, token.text, False) for token in tokenizer(normalize_line(left))]
        rows.append((index, word, True))
        rows += [(index, token.text, False) for token in tokenizer(normalize_line(right))]
    return pd.DataFrame(rows, columns=["sentence", "word", "is_use"])


def group_sentences(words: pd.DataFrame) -> list[list[str]]:
    return list(words.groupby("sentence", sort=False)["word"].agg(list))


def is_alphanumeric(words: pd.DataFrame) -> pd.Series:
    """Return a mask of the tokens that contain an alphanumeric character."""
    return words["word"].map(lambda word: any(map(str.isalnum, word))).astype(bool)
