"""English word forms and language detection, from LemmInflect's dictionary, which is imported on first use."""

import functools
import re

from metaphoricity.utils.errors import FormatError

_MISSING_FORMS = {"lie": ["lain"], "prove": ["proven"], "sneak": ["snuck"], "marvel": ["marvelling"]}
_FREE_WORD = re.compile(r"(?<![\w/@.'’])[^\W\d_]{2,}(?![\w/@]|\.\w)")  # no part of an address or a formula
_ENGLISH_ENDINGS = ("ed", "ing", "ly", "ness")  # of words too rare for the dictionary

PARTICLES = {
    "about", "across", "along", "apart", "around", "aside", "away", "back", "behind", "by", "down", "forth", "forward",
    "in", "off", "on", "out", "over", "round", "through", "together", "under", "up", "upon",
}  # fmt: skip


@functools.lru_cache(200_000)
def get_lemmas(form: str, word_class: str = "VERB") -> tuple[str, ...]:
    """Return the dictionary's lemmas of `form` in `word_class` (VERB, NOUN or ADJ), the likeliest first.

    A hyphenated word that the dictionary lacks, such as *co-wrote*, is lemmatized by its last part.
    """
    from lemminflect import getAllLemmas

    form = form.lower()
    prefix, hyphen, stem = form.rpartition("-")
    lemmas = getAllLemmas(form, word_class).get(word_class, ())
    if lemmas or not (prefix and stem):
        return lemmas
    return tuple(prefix + hyphen + lemma for lemma in get_lemmas(stem, word_class))


def get_verb_forms(verb: str, guess: bool = True) -> set[str]:
    """Return all inflected forms of `verb`.

    With `guess`, a verb that the dictionary lacks is inflected like its stem (*overfeed*), or else regularly.
    """
    from lemminflect import getAllInflections, getAllInflectionsOOV

    forms = getAllInflections(verb, "VERB")
    if guess and "VBG" not in forms:  # it has *dare* only as a modal
        prefix, stem = re.split(r"(?<=^re)|(?<=^un)|(?<=^mis)|(?<=^out)|(?<=^over)|(?<=-)|$", verb, maxsplit=1)
        if stem and (known := get_verb_forms(stem, guess=False)):
            return {prefix + form for form in known}
        forms = getAllInflectionsOOV(verb, "VERB") | forms
    listed = set(_MISSING_FORMS.get(verb, [])).union(*forms.values())
    return {form for form in listed if " " not in form}  # it also spells *under goes*


@functools.cache
def inflect_verb(verb: str, tag: str) -> tuple[str, ...]:
    """Return the forms of `verb` for a Penn Treebank `tag`, such as VBD. Of two spellings, the British is last."""
    from lemminflect import getInflection

    return getInflection(verb, tag)


def is_participle(form: str) -> bool:
    """The dictionary is loaded only for a form with no regular ending."""
    if form.endswith(("ed", "ing")):
        return True
    return any(form in (*inflect_verb(lemma, "VBN"), *_MISSING_FORMS.get(lemma, [])) for lemma in get_lemmas(form))


@functools.lru_cache(100_000)
def get_lemmas_by_class(word: str) -> dict[str, tuple[str, ...]]:
    """Return the lemmas of a lower-case `word` by word class: NOUN, VERB and so on."""
    from lemminflect import getAllLemmas

    return getAllLemmas(word)


@functools.cache
def get_function_words() -> set[str]:
    from spacy.lang.en.stop_words import STOP_WORDS

    return STOP_WORDS


def is_known_word(word: str) -> bool:
    return word.lower() in get_function_words() or bool(get_lemmas_by_class(word.lower()))


def is_foreign(text: str) -> bool:
    """Return whether `text` has few function words and mostly unknown words. Technical English has only the latter."""
    words = _FREE_WORD.findall(text.lower() if text.isupper() else text)
    # Many languages have "a", "in" or "me", and every language has names.
    if 10 * sum(len(word) > 2 and word.lower() in get_function_words() for word in words) >= len(words):
        return False
    unknown = [word for word in words if not (word.endswith(_ENGLISH_ENDINGS) or is_known_word(word))]
    return len(unknown) >= 4 and 2 * _count_non_name_letters(unknown) > _count_non_name_letters(words)


def _count_non_name_letters(words: list[str]) -> int:
    return sum(len(word) for word in words if word == word.lower())


def check_english(text: str) -> None:
    """Raise `FormatError`, at the first line with an unknown word, if `text` is not English."""
    if is_foreign(text):
        lines = enumerate(text.split("\n"), 1)
        line = next((number for number, line in lines if not all(map(is_known_word, _FREE_WORD.findall(line)))), 1)
        raise FormatError(line, "the text from here is not English. Move it out of the corpus")
