"""Truecasing. The parser and the tagger take a word in capitals or in Title Case for a name."""

import re

from metaphoricity.nlp.dictionary import get_lemmas, get_lemmas_by_class, is_known_word

_SENTENCE = re.compile(r"(?:[^.!?\n\u2029]++|\n(?![ \t]*\n))+")
_WORD = re.compile(r"(?<!\w)[A-Za-zÀ-ÖØ-Þà-öø-þ]+(?!\w)")  # letters that keep their length in either case
_CAPITALS = re.compile(r"\b[A-ZÀ-Þ][A-ZÀ-Þ'-]*+\b(?:[\W\d]++[A-ZÀ-Þ][A-ZÀ-Þ'-]*+\b)*")
_LOWER_CASE_IN_TITLES = "a|an|the|and|but|or|as|at|by|for|from|in|into|of|on|to|with|is|are|was"
_NOT_TITLE_CASE = re.compile(rf"(?<![\w'-])(?!(?:{_LOWER_CASE_IN_TITLES})\b)[a-z]")
_ACRONYMS = {"AIDS", "ACT", "AID", "CAT", "POW", "RAM", "SAT", "SEC"}  # the dictionary has each as a word
_MIN_RUN_LENGTH = 3  # words in capitals; fewer are acronyms or emphasis


def restore_case(text: str) -> str:
    """Return `text` in sentence case wherever it is in capitals or Title Case. No offset changes.

    A word that the dictionary lacks is taken for a name.
    """
    return _SENTENCE.sub(lambda sentence: _restore_sentence(sentence[0]), text)


def _restore_sentence(sentence: str) -> str:
    if (sentence.isupper() and " " in sentence.strip()) or _is_title_case(sentence):
        return _recase_span(sentence, 0, len(sentence))
    return _CAPITALS.sub(_recase_capitals, sentence)


def _is_title_case(sentence: str) -> bool:
    """A name such as *John Baker* is not, and *Prices Soared* is."""
    if _NOT_TITLE_CASE.search(sentence):
        return False
    words = _WORD.findall(sentence)
    common_word_count = sum(word.istitle() and is_known_word(word) for word in words)
    if len(words) == 2:
        return any(lemma != words[1].lower() for lemma in get_lemmas(words[1]))
    return common_word_count >= 2


def _recase_capitals(run: re.Match[str]) -> str:
    if len(run[0]) < 3:
        return run[0]
    is_long_run = len(_WORD.findall(run[0])) >= _MIN_RUN_LENGTH
    return _recase_span(run.string, *run.span(), keep_acronyms=not is_long_run)


def _recase_span(sentence: str, start: int, end: int, keep_acronyms: bool = False) -> str:
    def recase_word(match: re.Match[str]) -> str:
        word, offset = match[0], start + match.start()
        if word.islower() or (keep_acronyms and _may_be_acronym(word)):
            return word
        if re.fullmatch(r"\w'", sentence[max(0, offset - 2) : offset]):  # a clitic
            return word.lower()
        is_first = not re.search(r"\w", sentence[max(0, offset - 20) : offset])
        is_negated = sentence[offset + len(word) : offset + len(word) + 2].lower() == "'t"
        if is_first or word == "I" or not (is_known_word(word) or is_negated):
            return word.capitalize() if word.isupper() else word
        return word.lower()

    return _WORD.sub(recase_word, sentence[start:end])


def _may_be_acronym(word: str) -> bool:
    word_classes = get_lemmas_by_class(word.lower()).keys()
    return len(word) < 3 or word in _ACRONYMS or word_classes.isdisjoint(["VERB", "NOUN", "ADJ", "ADV"])
