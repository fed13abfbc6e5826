"""Select a sentence's target. The first rule in `TARGET_RULES` that returns one decides.

Every rule takes the sentence's `parse` and the `other` sentence's, because a word that the parser tags wrongly in one
sentence is often tagged correctly in the other.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

from metaphoricity.nlp.dictionary import get_lemmas
from metaphoricity.nlp.pipeline import WORD_CLASSES, lemmatize_token
from metaphoricity.stimuli.arguments import find_described_noun
from metaphoricity.stimuli.parsing import CandidateParse, find_governing_verb, find_predicate, get_children, is_verb

if TYPE_CHECKING:
    from spacy.tokens import Token

_WORD_CLASSES = WORD_CLASSES | {"PROPN": "noun", "ADV": "adverb"}
_CONTENT_TAGS = ("NOUN", "PROPN", "ADJ", "ADV", "PRON")


class Target(NamedTuple):
    tokens: list[Token]
    head: Token
    word_class: str
    verb: Token  # what the predictors score: `head` if `word_class` is "verb", and otherwise the best substitute
    note: str = ""


type TargetRule = Callable[[CandidateParse, CandidateParse], Target | None]


def _skip_stressed_mark(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """*She quickly grasped / understood it*, with *quickly* marked: the mark is stress, and the other rules apply.

    A marked noun or predicate after the verb is kept, as a critical word: *planted / had an idea*.
    """
    parses = (parse, other)
    has_mark = any(side.requested and side.mark_offset is not None for side in parses)
    if not has_mark or not _is_only_verb_differing(parse, other) or any(map(_is_critical_word_requested, parses)):
        return None
    note = f"{parse.requested_text} was taken for stress or a title. If it is the target, name it in a target column"
    return select_target(parse._replace(requested=[], note=note.lstrip()), other._replace(requested=[]))


def _select_requested_verb(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """The marked or named words, if they contain the verb. Of *turned the offer down*, only *turned down*."""
    verb = _find_verb(parse, other)
    if verb not in parse.requested or not (_is_main_verb(verb) or _are_both_verbs(parse, other)):
        return None
    last = parse.requested[-1]
    tokens = [verb, last] if _is_separated_particle(last, verb) else parse.requested
    return _add_request_note(Target(tokens, verb, "verb", verb), parse, other)


def _select_requested_words(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """Any other marked or named words."""
    if not parse.requested:
        return None
    return _add_request_note(_make_nonverbal_target(parse.requested, parse, other), parse, other)


def _select_main_predicate(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """One sentence after two contexts: its main verb or predicate."""
    if parse.differing:
        return None
    word = _find_main_predicate(parse)
    target = Target([word], word, "verb", word) if is_verb(word) else _make_nonverbal_target([word], parse, other)
    return target._replace(note="no target was marked, and only the context differs")


def _select_shared_predicate(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """*That job / building is a jail*: the predicate, *jail*."""
    if parse.requested_text or other.requested_text:
        return None
    predicate, other_predicate = map(_find_predicate_of_differing_subject, (parse, other))
    if not (predicate and other_predicate):
        return None
    note = "only the subject differs, so what is said of it was taken for the target"
    return _make_nonverbal_target(_get_compound(predicate), parse, other)._replace(note=note)


def _select_single_nonverb(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """*It gnawed the heart / bone*: the only differing word, and not the verb that governs it."""
    for side, opposite in ((parse, other), (other, parse)):
        if side.requested or len(side.differing) != 1 or _find_verb(side, opposite) in side.differing:
            return None
    return _select_differing_head(parse, other)


def _select_verb(parse: CandidateParse, other: CandidateParse) -> Target | None:
    """*She devoured / read it*, or *It gnawed her heart / the bone*: the verb, with its particle."""
    verb = _find_verb(parse, other)
    if not (_are_both_verbs(parse, other) or (_is_main_verb(verb) and verb in parse.differing)):
        return None
    return _add_unmarked_note(Target([verb, *_find_particles(verb, parse, other)], verb, "verb", verb), parse)


def _select_differing_head(parse: CandidateParse, other: CandidateParse) -> Target:
    """*Life is a roller coaster / mess*: the head of the differing words, with the first part of a compound."""
    content_words = [token for token in parse.differing if token.pos_ in _WORD_CLASSES]
    compound = _get_compound(_find_head(content_words or parse.differing))
    tokens = [token for token in compound if token in parse.differing]
    return _add_unmarked_note(_make_nonverbal_target(tokens, parse, other), parse)


TARGET_RULES: tuple[TargetRule, ...] = (
    _skip_stressed_mark,
    _select_requested_verb,
    _select_requested_words,
    _select_main_predicate,
    _select_shared_predicate,
    _select_single_nonverb,
    _select_verb,
    _select_differing_head,
)


def select_target(parse: CandidateParse, other: CandidateParse) -> Target:
    """Return the target of `parse`. A note on the user's request takes precedence over the rule's."""
    target = next(filter(None, (rule(parse, other) for rule in TARGET_RULES)))
    return target._replace(note=parse.note or target.note)


# The verb


def _find_verb(parse: CandidateParse, other: CandidateParse) -> Token:
    """Return the requested or differing verb, or if neither sentence has one, the verb that governs the difference."""
    if _is_same_verb_requested(parse, other) and not is_verb(parse.requested[0]):
        return parse.requested[0]
    verb, other_verb = map(_find_local_verb, (parse, other))
    if is_verb(verb) or is_verb(other_verb):
        return verb
    governor, other_governor = map(_find_governor_of_difference, (parse, other))
    if governor and other_governor and lemmatize_token(governor) == lemmatize_token(other_governor):
        return governor
    return verb


def _is_same_verb_requested(parse: CandidateParse, other: CandidateParse) -> bool:
    words = [side.requested[0] for side in (parse, other) if side.requested]
    return len(words) == 2 and words[0].lower_ == words[1].lower_ and any(map(is_verb, words))


def _find_local_verb(parse: CandidateParse) -> Token:
    """Return the head of the requested or differing verb group (*grasp* in *has not quite grasped*), or else a word."""
    tokens = parse.differing or [_find_main_predicate(parse)]
    if parse.requested and is_verb(parse.requested[0]):
        tokens = parse.requested
    heads = [_skip_verb_modifier(token, parse) for token in tokens]
    if verb := next(filter(is_verb, heads), None):
        return _find_lexical_verb(verb, tokens)
    return next((token for token in heads if get_lemmas(token.text)), heads[0])  # *fuels*, tagged as a noun


def _skip_verb_modifier(token: Token, parse: CandidateParse) -> Token:
    """Return the head of an auxiliary, adverb or particle, if it is in the candidate or the request."""
    return token.head if _is_verb_modifier(token) and token.head in parse.candidate + parse.requested else token


def _find_lexical_verb(verb: Token, tokens: list[Token]) -> Token:
    """Return the verb among `tokens` that takes the argument: *grasp* in *began to grasp*, *amazed* in *got amazed*."""
    complements = get_children(verb, "xcomp", "acomp")
    verbs = [child for child in complements if child in tokens and child.tag_.startswith("VB")]
    if verb.lower_ == "been":  # in "has been devouring books", the parser tags an adjective
        verbs += [token for token in tokens if token.i == verb.i + 1 and token.lower_.endswith("ing")]
    return next(iter(verbs), verb)


def _find_governor_of_difference(parse: CandidateParse) -> Token | None:
    heads = [token for token in parse.differing if token.pos_ in _CONTENT_TAGS and token.head not in parse.differing]
    nouns = [token for token in heads if not _may_be_misparsed_clause(token)]
    return next(filter(None, map(find_governing_verb, nouns)), None)


def _may_be_misparsed_clause(token: Token) -> bool:
    """In *as the day wears on tension mounts*, the parser attaches *tension mounts* to *on* as a compound noun."""
    return token.dep_ == "pobj" and len(_get_compound(token)) > 1 and bool(get_lemmas(token.text))


def _are_both_verbs(parse: CandidateParse, other: CandidateParse) -> bool:
    """Return whether one sentence's word is tagged as a verb, and the other's at least has a verb lemma."""
    words = []
    for side, opposite in ((parse, other), (other, parse)):
        verb = _find_verb(side, opposite)
        if side.requested and verb not in side.requested:
            return False
        words.append(side.requested[0] if side.requested else verb)
    has_verb = any(is_verb(word) and word.dep_ != "amod" for word in words)
    return has_verb and all(is_verb(word) or get_lemmas(word.text) for word in words)


def _is_main_verb(token: Token) -> bool:
    """Exclude auxiliaries, and attributive participles such as *burning* in *a burning question*."""
    return token.pos_ == "VERB" and token.dep_ != "amod"


def _is_verb_modifier(token: Token) -> bool:
    is_adverb = token.dep_ == "advmod" and (token.lower_.endswith("ly") or not get_lemmas(token.text))
    return is_adverb or token.dep_ in ("aux", "auxpass", "neg", "prt")


def _find_particles(verb: Token, parse: CandidateParse, other: CandidateParse) -> list[Token]:
    """Return adjacent or differing particles, and the preposition where *ate into* contrasts with one word."""
    adjacent = list(verb.doc[verb.i + 1 : verb.i + 2])
    particles = [child for child in verb.rights if child.dep_ == "prt" and child in parse.differing + adjacent]
    if len(parse.differing) == 2 and len(other.differing) == 1:
        particles += [child for child in get_children(verb, "prep") if child in adjacent and child in parse.differing]
    return sorted(particles)


def _is_separated_particle(token: Token, verb: Token) -> bool:
    """True for the last word of *turned the offer down* or *listens carefully to*, but not of *keep an eye on*."""
    between = verb.doc[verb.i + 1 : token.i]
    if not between or token.head != verb:
        return False
    is_preposition = token.dep_ == "prep" and all(word.pos_ in ("PRON", "ADV") for word in between)
    return is_preposition or token.dep_ in ("prt", "advmod")


# Other word classes


def _make_nonverbal_target(tokens: list[Token], parse: CandidateParse, other: CandidateParse) -> Target:
    head = _find_head(tokens)
    word_class = "adjective" if head.pos_ == "VERB" else _WORD_CLASSES.get(head.pos_, "other")
    return Target(tokens, head, word_class, _find_verb(parse, other))


def _find_head(tokens: list[Token]) -> Token:
    """Return the token nearest to the root."""
    return min(tokens, key=lambda token: len(list(token.ancestors)))


def _get_compound(noun: Token) -> list[Token]:
    """Return the tokens of *gold mine* for *mine*, and `[noun]` for a word that heads no compound."""
    return [child for child in get_children(noun, "compound") if child.i == noun.i - 1] + [noun]


def _find_main_predicate(parse: CandidateParse) -> Token:
    root = parse.stimulus[-1].sent.root
    return find_predicate(root) or root


def _find_predicate_of_differing_subject(parse: CandidateParse) -> Token | None:
    """Return the predicate if the difference lies in the subject. The copula may differ too, as it agrees with it."""
    differing = set(parse.differing)
    for token in parse.differing[0].sent if differing else []:
        if token.dep_ == "nsubj" and differing <= {*token.subtree, token.head}:
            return None if differing == {token.head} else find_predicate(token.head)
    return None


# Stress and notes


def _is_only_verb_differing(parse: CandidateParse, other: CandidateParse) -> bool:
    """Return whether only words of a verb group differ, none of which is requested."""
    differing = parse.differing + other.differing
    is_requested = any(token in side.differing for side in (parse, other) for token in side.requested)
    has_verb = any(token.pos_ == "VERB" for token in differing)
    return has_verb and not is_requested and all(map(_is_in_verb_group, differing))


def _is_in_verb_group(token: Token) -> bool:
    is_mistagged = token.pos_ != "NOUN" and bool(get_lemmas(token.text))  # *interested*, as an adjective
    return is_verb(token) or is_mistagged or _is_verb_modifier(token) or token.dep_ == "prep"


def _is_critical_word_requested(parse: CandidateParse) -> bool:
    if not parse.requested:
        return False
    word = parse.requested[-1]
    return word.i > parse.differing[0].i and (word.pos_ == "NOUN" or word.dep_ == "acomp")


def _add_request_note(target: Target, parse: CandidateParse, other: CandidateParse) -> Target:
    """Add a note to a requested target that the user may not have meant."""
    phrase = target.head.doc[target.tokens[0].i : target.tokens[-1].i + 1]
    if _is_only_verb_differing(parse, other):
        return target._replace(note=f"{phrase} was taken for the target, though only the verb differs")
    is_unusual = target.word_class in ("adverb", "other") or target.head.pos_ == "PROPN"
    if is_unusual and target.head not in parse.differing:
        return target._replace(note=f"{phrase} was taken for the target, though it may only be stressed or a title")
    return target


def _add_unmarked_note(target: Target, parse: CandidateParse) -> Target:
    """Add a note to an inferred target if another word is a plausible one."""
    other_words = {token.lower_ for token in parse.differing if token.is_alpha and token not in target.tokens}
    if other_words - {"a", "an"}:
        return target._replace(note="no target was marked, and the sentences differ in more than this word")
    if target.word_class == "noun" and (alternative := _find_alternative_target(target.head)):
        return target._replace(note=f"only this noun differs. If the target is {alternative.lower_}, mark it")
    return target


def _find_alternative_target(noun: Token) -> Token | None:
    """Return the adjective or verb that may be the metaphor: *sharp* in *a sharp mind / knife*."""
    if adjectives := get_children(noun, "amod"):
        return adjectives[0]
    return None if find_described_noun(noun) else find_governing_verb(noun)
