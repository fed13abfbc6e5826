"""Extract each verb's logical subjects and objects, and each noun's contexts, from a dependency tree."""

import re
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import pandas as pd

from metaphoricity.nlp.pipeline import load_pipeline
from metaphoricity.nlp.trees import Word, build_tree_from_spacy

NOUN_CLASSES = {"NOUN", "PROPN"}
_SUBJECT_RELATIONS = ("nsubj", "nsubj:pass")
_RELATIVE_PRONOUNS = {"who", "whom", "which", "that"}
# Not objects in "the day the ship sank", nor agents in "was paid by Friday".
_ADVERBIAL_NOUNS = {
    "way", "reason", "place", "time", "moment", "minute", "hour", "day", "night", "week", "month", "year", "end",
    "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday", "noon", "midnight",
}  # fmt: skip
# In "go and buy bread", the object belongs to the second verb alone.
_PSEUDO_COORDINATING_VERBS = {"come", "go", "sit", "stand", "stop", "try"}
_LEXICAL_LEMMA = re.compile(r"[^\W\d_][\w'’.-]*")

# A preposition becomes part of its object's relation. The others carry no lexical information.
_EXCLUDED_RELATIONS = {"prep", "agent", "case", "punct", "dep"}


class VerbUse(NamedTuple):
    token_index: int
    verb: str
    particle: str
    subjects: list[str]
    objects: list[str]


def is_lexical(lemma: str) -> bool:
    """Return False for a number, a symbol or an address."""
    return lemma.isalpha() or bool(_LEXICAL_LEMMA.fullmatch(lemma))


def find_verb_uses(tree: list[Word], pronouns: bool = False) -> Iterator[VerbUse]:
    """Yield each verb except *be* and the auxiliaries, with the lemmas of its logical subjects and objects.

    A passive verb's surface subject is its object, and its agent is its subject. Arguments are nouns and, if
    `pronouns` is true, pronouns.
    """
    word_classes = NOUN_CLASSES | {"PRON"} if pronouns else NOUN_CLASSES
    for verb in tree:
        if verb.word_class == "VERB" and verb.lemma != "be" and is_lexical(verb.lemma):
            subjects, objects = _find_surface_subjects(verb), _find_objects(verb)
            if _is_passive(verb):
                subjects, objects = _find_agents(verb), objects or subjects
            particle = " ".join(word.lemma for word in verb.get_dependents("compound:prt"))
            subject_lemmas, object_lemmas = _list_lemmas(subjects, word_classes), _list_lemmas(objects, word_classes)
            yield VerbUse(verb.index, verb.lemma, particle, subject_lemmas, object_lemmas)


def extract_verb_contexts(tree: list[Word], pronouns: bool = False) -> Iterator[tuple[str, str, str]]:
    """Yield (verb, subject, object) for each use that has an argument, once for each of several coordinated nouns."""
    for use in find_verb_uses(tree, pronouns):
        if use.subjects or use.objects:
            yield from product([f"{use.verb} {use.particle}".strip()], use.subjects or [""], use.objects or [""])


def _list_lemmas(arguments: list[Word], word_classes: set[str]) -> list[str]:
    """Return the lemmas of `arguments` and their conjuncts. A name is represented by its last word."""
    conjuncts = [conjunct for argument in arguments for conjunct in _list_conjuncts(argument)]
    nouns = [[conjunct, *conjunct.get_dependents("flat")][-1] for conjunct in conjuncts]
    return [noun.lemma for noun in nouns if noun.word_class in word_classes and is_lexical(noun.lemma)]


def _list_conjuncts(word: Word) -> list[Word]:
    conjuncts = [word]
    for conjunct in conjuncts:  # breadth-first: the list grows during the loop
        conjuncts += conjunct.get_dependents("conj")
    return conjuncts


def _iterate_subject_sharing_verbs(verb: Word) -> Iterator[Word]:
    """Yield `verb`, then the earlier conjuncts up to the first that has a subject of its own."""
    yield verb
    while verb.relation == "conj" and verb.head and not verb.get_dependents(*_SUBJECT_RELATIONS):
        verb = verb.head
        yield verb


def _is_passive(verb: Word) -> bool:
    for conjunct in _iterate_subject_sharing_verbs(verb):
        if conjunct.get_dependents("aux:pass", "nsubj:pass", "agent", "obl:agent"):
            return conjunct is verb or verb.tag == "VBN"
        if conjunct.tag != "VBN" or conjunct.get_dependents("aux", "obj"):
            return False
    return conjunct.relation == "acl"


def _find_surface_subjects(verb: Word) -> list[Word]:
    *_, first_verb = _iterate_subject_sharing_verbs(verb)
    if subjects := first_verb.get_dependents(*_SUBJECT_RELATIONS):
        return [_resolve_relative_pronoun(subject, first_verb) for subject in subjects]
    # As in "a law passed" and "a man singing".
    is_participle = first_verb.tag in ("VBN", "VBG") and not first_verb.get_dependents("mark")
    modifies_noun = first_verb.relation in ("acl", "acl:relcl")
    return [first_verb.head] if first_verb.head and modifies_noun and is_participle else []


def _find_objects(verb: Word) -> list[Word]:
    if objects := verb.get_dependents("obj"):
        return [_resolve_relative_pronoun(word, verb) for word in objects]
    if verb.head and _has_object_gap(verb):
        return [verb.head]
    return _find_shared_objects(verb)


def _find_shared_objects(verb: Word) -> list[Word]:
    """Return the objects of an adjacent conjunct. In "buy and sell shares", parsers attach them to either verb."""
    if verb.lemma in _PSEUDO_COORDINATING_VERBS:
        return []
    conjuncts = verb.get_dependents("conj")
    if verb.head and verb.relation == "conj":
        conjuncts.append(verb.head)
    for conjunct in conjuncts:
        if abs(conjunct.index - verb.index) == 2:  # only the conjunction is between them
            return [word for word in conjunct.get_dependents("obj") if word.index > max(verb.index, conjunct.index)]
    return []


def _resolve_relative_pronoun(word: Word, verb: Word) -> Word:
    """Return the antecedent if `word` is the relative pronoun of the clause of `verb`, else `word`."""
    while verb.relation == "conj" and verb.head:
        verb = verb.head
    return verb.head if verb.head and verb.relation == "acl:relcl" and word.lemma in _RELATIVE_PRONOUNS else word


def _has_object_gap(verb: Word) -> bool:
    """Return whether the noun that a relative clause modifies is its object, as in "the song the band played"."""
    subjects = verb.get_dependents("nsubj")
    if verb.relation != "acl:relcl" or not subjects or not verb.head or verb.head.lemma in _ADVERBIAL_NOUNS:
        return False
    has_complement_clause = bool(verb.get_dependents("ccomp", "xcomp"))
    has_relative_word = subjects[0].lemma == "that" or _has_wh_word(verb)
    return not (has_complement_clause or has_relative_word or _has_stranded_preposition(verb))


def _has_wh_word(verb: Word) -> bool:
    descendants = [word for child in verb.children for word in [child, *child.children] if word.relation != "mark"]
    return any(word.tag.startswith("W") or word.lemma in ("who", "which", "where", "when") for word in descendants)


def _has_stranded_preposition(verb: Word) -> bool:
    return any(word.tag == "IN" and not word.children for word in verb.get_dependents("prep", "obl", "ADV"))


def _find_agents(verb: Word) -> list[Word]:
    # Older UD parsers label an agent like any other phrase with "by".
    candidates = [
        word
        for word in verb.get_dependents("obl", "nmod")
        if any(preposition.lemma == "by" for preposition in word.get_dependents("case"))
    ]
    candidates += [word for preposition in verb.get_dependents("agent") for word in preposition.get_dependents("pobj")]
    return verb.get_dependents("obl:agent") + [word for word in candidates if word.lemma not in _ADVERBIAL_NOUNS]


def extract_noun_contexts(tree: list[Word]) -> Iterator[tuple[str, str]]:
    """Yield (noun, context) for each arc at a noun: `amod old` for a dependent, `obj-1 read` for the head."""
    for word in tree:
        if word.head is None or word.relation in _EXCLUDED_RELATIONS:
            continue
        head, relation = _collapse_preposition(word, word.head)
        is_noun, has_noun_head = word.word_class in NOUN_CLASSES, head.word_class in NOUN_CLASSES
        if (is_noun or has_noun_head) and is_lexical(word.lemma) and is_lexical(head.lemma):
            if is_noun:
                yield word.lemma, f"{relation}-1 {head.lemma}"
            if has_noun_head:
                yield head.lemma, f"{relation} {word.lemma}"


def _collapse_preposition(word: Word, head: Word) -> tuple[Word, str]:
    """Return the head and relation of `word`: (*cut*, `prep_with`) for *knife* in *cut with a knife*."""
    if word.relation == "pobj" and head.head:
        return head.head, f"prep_{head.lemma}"
    if word.relation.startswith(("obl", "nmod")) and (prepositions := word.get_dependents("case")):
        return head, f"prep_{prepositions[0].lemma}"
    return head, word.relation


def locate_verbs(sentences: list[str]) -> pd.DataFrame:
    """Return a row for each verb: its sentence's index as `number`, its `start` offset, `word` and lemma as `verb`."""
    rows = [
        (sentence_index, doc[use.token_index].idx, doc[use.token_index].text, use.verb)
        for sentence_index, doc in enumerate(load_pipeline().pipe(sentences, batch_size=256))
        for use in find_verb_uses(build_tree_from_spacy(doc))
    ]
    dtypes = {"number": "int64", "start": "int64", "word": "str", "verb": "str"}
    return pd.DataFrame(rows, columns=list(dtypes)).astype(dtypes)
