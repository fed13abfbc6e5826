"""Select a verb's argument among its dependents. The first rule in `ARGUMENT_RULES` that returns one decides.

`select_arguments` applies the rules, and then the user's corrections. For a target that is no verb, the argument is
`find_described_noun`.
"""

from collections.abc import Callable, Sequence
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

from metaphoricity.nlp import roles, trees
from metaphoricity.nlp.pipeline import lemmatize_token, lemmatize_verb
from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.stimuli.parsing import CandidateParse, find_governing_verb, find_predicate, get_children

if TYPE_CHECKING:
    from spacy.tokens import Token

_QUANTITY_NOUNS = {"lot", "sum", "amount", "number", "plenty", "dozen", "hundred", "thousand", "million"}
_CALENDAR_NOUNS = {
    "morning", "afternoon", "evening", "day", "night", "week", "weekend", "month", "year", "decade",
    "spring", "summer", "autumn", "winter",
}  # fmt: skip
_DURATION_NOUNS = {"life", "time", "moment", "minute", "hour", "childhood", "career"}
_DURATION_DETERMINERS = {"all", "every", "each", "whole", "entire"}
_CALENDAR_DETERMINERS = _DURATION_DETERMINERS | {"last", "next", "that", "this", "one"}
_VERBS_WITH_TIME_OBJECTS = {
    "spend", "waste", "pass", "take", "devote", "dedicate", "give", "kill", "lose", "save", "enjoy",
    "fill", "squander", "need", "use", "remember", "ruin", "spoil", "change", "risk", "count",
}  # fmt: skip


class Correction(NamedTuple):
    """The user's values for one candidate. Each is empty if it is to come from the parse."""

    verb: str
    argument: str
    relation: str


class Dependent(NamedTuple):
    noun: Token
    role: str  # "object", "subject", "oblique" (after a preposition) or "time"


class Clause(NamedTuple):
    parse: CandidateParse
    verb: Token
    dependents: list[Dependent]  # obliques, then objects, then subjects
    correction: Correction

    def get_dependents(self, *role_names: str) -> list[Dependent]:
        return [dependent for dependent in self.dependents if dependent.role in role_names]


class Argument(NamedTuple):
    lemma: str  # empty if the verb has no argument
    relation: str  # "object", "subject" or empty
    noun: Token | None  # None if `lemma` is not in the sentence
    notes: list[str]


type ArgumentRule = Callable[[Clause], Dependent | None]


def _select_by_relation(clause: Clause) -> Dependent | None:
    """The noun in the user's `relation`."""
    return next(iter(clause.get_dependents(clause.correction.relation)), None)


def _select_differing_oblique(clause: Clause) -> Dependent | None:
    """*She wrestled with doubt / a thief*: the differing noun after a preposition."""
    return next(iter(clause.get_dependents("oblique")), None)


def _select_noun_in_candidate(clause: Clause) -> Dependent | None:
    """*[The story grabbed / The story interested] readers*: a noun that is written into the candidate."""
    for dependent in clause.get_dependents("object", "subject"):
        is_noun_in_candidate = dependent.noun in clause.parse.candidate and dependent.noun.pos_ != "PRON"
        if is_noun_in_candidate and not _is_incidental_subject(dependent, clause):
            return dependent
    return None


def _select_object(clause: Clause) -> Dependent | None:
    """The logical object, as it is counted in a corpus: *book* in *the book that she devoured*."""
    return next(iter(clause.get_dependents("object")), None)


def _select_subject(clause: Clause) -> Dependent | None:
    """The logical subject."""
    return next(iter(clause.get_dependents("subject")), None)


ARGUMENT_RULES: tuple[ArgumentRule, ...] = (
    _select_by_relation,
    _select_differing_oblique,
    _select_noun_in_candidate,
    _select_object,
    _select_subject,
)


def select_arguments(
    parses: Sequence[CandidateParse], verbs: Sequence[Token], corrections: Sequence[Correction]
) -> list[Argument]:
    """Return the arguments of an item's verbs. Each parameter holds the metaphorical value, then the literal one."""
    allows_time_object = any(lemmatize_verb(verb) in _VERBS_WITH_TIME_OBJECTS for verb in verbs)
    clauses = [
        Clause(parse, verb, _find_dependents(verb, parse, allows_time_object), correction)
        for parse, verb, correction in zip(parses, verbs, corrections, strict=True)
    ]
    selected = [next(filter(None, (rule(clause) for rule in ARGUMENT_RULES)), None) for clause in clauses]
    if _is_argument_shared(clauses, selected):
        selected = [selected[1] or selected[0]] * 2  # the literal wording is parsed more accurately
    return list(map(_resolve_argument, clauses, selected, strict=True))


def _is_argument_shared(clauses: list[Clause], selected: list[Dependent | None]) -> bool:
    pairs = zip(clauses, selected, strict=True)
    is_differing = any(dependent and dependent.noun in clause.parse.differing for clause, dependent in pairs)
    return not is_differing and clauses[0].correction.relation == clauses[1].correction.relation


def _resolve_argument(clause: Clause, selected: Dependent | None) -> Argument:
    """Locate the user's argument in `clause`, or else `selected`, which may come from the other sentence."""
    correction = clause.correction
    lemma = correction.argument or (lemmatize_token(selected.noun) if selected else "")
    noun = _find_nearest_token(lemma, clause.verb)
    role = selected.role if selected else ""
    if correction.argument:
        role = _infer_role(noun, clause) or role
    if noun:
        role = dict(clause.dependents).get(noun, role)
    relation = correction.relation or {"time": "object", "oblique": ""}.get(role, role)
    times = [] if correction.argument else clause.get_dependents("time")
    return Argument(lemma, relation, noun, [f"{time.noun.lower_} was taken to say when" for time in times])


def _infer_role(noun: Token | None, clause: Clause) -> str:
    """Return the role of the user's argument by word order. One that is absent may be a pronoun's antecedent."""
    if noun:
        return "subject" if noun.i < clause.verb.i else "object"
    return "object" if any(dependent.noun.pos_ == "PRON" for dependent in clause.get_dependents("object")) else ""


def _is_incidental_subject(dependent: Dependent, clause: Clause) -> bool:
    """Return whether a subject is in the candidate only because the sentences also differ at or before it.

    True for *Anna devoured / Ben read the book*. False if the verb is the same or has no noun as its object, because
    the subject is then the contrast: *Grief / The dog gnawed it*.
    """
    differing = clause.parse.differing
    if dependent.role != "subject" or clause.verb not in differing:
        return False
    has_noun_object = any(noun.pos_ != "PRON" for noun, _ in clause.get_dependents("object"))
    return has_noun_object and differing[0].i <= dependent.noun.i


# A verb's dependents


def _find_dependents(verb: Token, parse: CandidateParse, allows_time_object: bool) -> list[Dependent]:
    phrase = parse.requested if verb in parse.requested else []
    dependents = []
    for noun, role in _find_objects_and_subjects(verb, phrase):
        if _can_be_argument(noun, phrase):
            is_time = _is_temporal_modifier(noun) and not allows_time_object
            dependents.append(Dependent(_skip_quantifier(noun), "time" if is_time else role))
    return _find_differing_obliques(verb, parse.differing, dependents) + dependents


def _find_objects_and_subjects(verb: Token, phrase: list[Token]) -> list[Dependent]:
    """Return those of the corpus rules first, then the parser's. `phrase` is the requested target, if it has `verb`."""
    objects, subjects = _find_logical_arguments(verb)
    objects += get_children(verb, "dobj", "nsubjpass") + _find_phrase_objects(verb, phrase)
    subjects += get_children(verb, "nsubj")
    if verb.dep_ == "acl" and verb.head.dep_ == "ROOT":  # "The secret leaked" is a sentence, not a reduced passive
        objects, subjects = [noun for noun in objects if noun != verb.head], [verb.head]
    return [Dependent(noun, "object") for noun in objects] + [Dependent(noun, "subject") for noun in subjects]


def _find_logical_arguments(verb: Token) -> tuple[list[Token], list[Token]]:
    """Return the objects and the subjects by `roles.find_verb_uses`. A complement inherits its head's subjects."""
    tree = trees.build_tree_from_spacy(verb.doc)
    uses = {use.token_index: use for use in roles.find_verb_uses(tree, pronouns=True)}
    objects, subjects = (uses[verb.i].objects, uses[verb.i].subjects) if verb.i in uses else ([], [])
    if verb.dep_ in ("xcomp", "acomp") and verb.head.i in uses:
        subjects = subjects + uses[verb.head.i].subjects
    return _find_nearest_tokens(objects, verb), _find_nearest_tokens(subjects, verb)


def _find_phrase_objects(verb: Token, phrase: list[Token]) -> list[Token]:
    """Return the noun after a requested phrase: *job* in *coped with the job*."""
    objects = [noun for token in phrase if token.dep_ == "prep" for noun in get_children(token, "pobj")]
    if phrase and verb.pos_ == "NOUN":  # "cut costs", parsed as one noun phrase
        objects += list(takewhile(lambda token: token.pos_ == "NOUN", verb.doc[phrase[-1].i + 1 :]))[-1:]
    return objects


def _find_differing_obliques(verb: Token, differing: list[Token], dependents: list[Dependent]) -> list[Dependent]:
    """Return the differing prepositional objects after `verb`, if it has no object and nothing nearer differs."""
    has_object = any(child.dep_ == "dobj" and not child.morph.get("Reflex") for child in verb.rights)
    if has_object or not set(differing).isdisjoint([verb, *dict(dependents)]):
        return []
    nouns = [token for token in differing if token.dep_ == "pobj" and token.i > verb.i]
    return [Dependent(noun, "oblique") for noun in nouns if find_governing_verb(noun) == verb]


def _can_be_argument(noun: Token, phrase: list[Token]) -> bool:
    """Exclude an idiom's own noun (*kicked the bucket*), but not the object inside a phrasal verb (*gave it up*)."""
    is_in_idiom = noun in phrase and phrase[-1].dep_ not in ("prt", "advmod")
    return not is_in_idiom and not _is_expletive_it(noun)


def _is_expletive_it(noun: Token) -> bool:
    """As in *it has been found that*."""
    has_clause = any(clause.i > noun.head.i for clause in get_children(noun.head, "ccomp", "csubj", "csubjpass"))
    return noun.lower_ == "it" and noun.dep_.startswith("nsubj") and has_clause


def _is_temporal_modifier(noun: Token) -> bool:
    """As in *he wrestled all his life*, where the parser labels *life* an object."""
    if noun.dep_ != "dobj" or noun.lemma_ not in _CALENDAR_NOUNS | _DURATION_NOUNS:
        return False
    determiners = _CALENDAR_DETERMINERS if noun.lemma_ in _CALENDAR_NOUNS else _DURATION_DETERMINERS
    return any(child.lower_ in determiners for child in noun.children)


def _skip_quantifier(noun: Token) -> Token:
    """Return *money* for *lot* in *a lot of money*, and `noun` itself if it is no quantifier."""
    is_great_deal = noun.lemma_ == "deal" and any(child.lower_ in ("great", "good") for child in noun.children)
    is_quantifier = is_great_deal or noun.pos_ not in ("NOUN", "PROPN") or noun.lemma_ in _QUANTITY_NOUNS
    return (_find_of_complement(noun) or noun) if is_quantifier else noun


def _find_of_complement(noun: Token) -> Token | None:
    return next((word for child in noun.children if child.lower_ == "of" for word in get_children(child, "pobj")), None)


def _find_nearest_tokens(lemmas: list[str], verb: Token) -> list[Token]:
    return [token for lemma in lemmas if (token := _find_nearest_token(lemma, verb))]


def _find_nearest_token(lemma: str, verb: Token) -> Token | None:
    """Return the occurrence of `lemma` that depends on `verb`, or else the one nearest to it."""
    key = make_spelling_key(lemma)
    occurrences = [
        token
        for token in verb.doc
        if token != verb and key in map(make_spelling_key, (token.lemma_, token.text, lemmatize_token(token)))
    ]
    return min(occurrences, key=lambda token: (token.head != verb, abs(token.i - verb.i)), default=None)


# Adjectives and nouns


def find_described_noun(word: Token) -> Token | None:
    """Return what `word` describes: *voice* in *a velvet voice*, *lawyer* in *the lawyer is a shark*."""
    while word.dep_ == "conj":
        word = word.head
    if word.dep_ in ("amod", "compound", "nmod", "appos"):
        return word.head
    if word.dep_ == "pobj" and word == find_predicate(word.head.head):
        return next(iter(get_children(word.head.head, "nsubj")), None)
    if word.dep_ in ("acomp", "attr", "oprd"):
        return next(iter(get_children(word.head, "nsubj", "nsubjpass")), None)
    return _find_of_complement(word)
