"""Tables of what the rules select: verbs and arguments for the predictors, and targets for `mp.measure`."""

import re
from collections.abc import Iterator, Sequence
from itertools import starmap
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from metaphoricity.nlp.dictionary import get_lemmas
from metaphoricity.nlp.pipeline import lemmatize_token, lemmatize_verb, load_pipeline
from metaphoricity.nlp.spans import WORD, extract_verb_words, find_differing_words, find_sentence_span
from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.stimuli.arguments import Argument, Correction, find_described_noun, select_arguments
from metaphoricity.stimuli.items import CORRECTIONS, LEMMAS, TARGETS, select_optional_columns
from metaphoricity.stimuli.parsing import (
    CandidateParse,
    get_end_offset,
    is_verb,
    parse_candidates,
    select_text_columns,
)
from metaphoricity.stimuli.sentence_pairs import SIDES
from metaphoricity.stimuli.targets import Target, select_target
from metaphoricity.utils.cache import cached, map_with_cache

if TYPE_CHECKING:
    from spacy.tokens import Token

# The columns of LEMMAS that hold each side's verb, argument and relation.
_LEMMA_COLUMNS = {
    "metaphorical": ["verb_metaphorical", "argument", "relation"],
    "literal": ["verb_literal", "argument_literal", "relation_literal"],
}


class _Analysis(NamedTuple):
    """What the rules selected in one sentence of an item."""

    side: str
    parse: CandidateParse
    correction: Correction
    target: Target
    argument: Argument

    @property
    def verb_lemma(self) -> str:
        return self.correction.verb or lemmatize_verb(self.target.verb)


def _analyze_items(items: pd.DataFrame) -> Iterator[list[_Analysis]]:
    """Yield both sentences' analyses for each row of `_select_inputs`."""
    correction_columns = [map(Correction._make, items[columns].to_numpy()) for columns in _LEMMA_COLUMNS.values()]
    for parses, *corrections in zip(parse_candidates(items), *correction_columns, strict=True):
        targets = list(map(select_target, parses, reversed(parses), strict=True))
        arguments = select_arguments(parses, [target.verb for target in targets], corrections)
        yield list(map(_Analysis, SIDES, parses, corrections, targets, arguments, strict=True))


def _select_inputs(items: pd.DataFrame) -> pd.DataFrame:
    return select_text_columns(items).assign(**_extract_corrections(items)).reset_index(drop=True)


# Verbs and arguments


def add_expressions(items: pd.DataFrame) -> pd.DataFrame:
    """Return `items` with the columns in LEMMAS and `notes`. Only an item that lacks one of LEMMAS is parsed."""
    expressions = _extract_corrections(items).assign(notes="")
    if (is_incomplete := (expressions[LEMMAS] == "").any(axis=1)).any():
        expressions.loc[is_incomplete] = parse_expressions(items[is_incomplete])[expressions.columns]
    return items.assign(**expressions.astype("str"))


def parse_expressions(items: pd.DataFrame) -> pd.DataFrame:
    """Return the columns in LEMMAS, `notes`, `spans_metaphorical` and `spans_literal` for each item.

    The spans are the start and end of the verb, and then of any argument, in characters from the candidate's start.
    """
    return _tabulate_expressions(_select_inputs(items)).set_axis(items.index)


@cached
def _tabulate_expressions(items: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(map(_describe_expressions, _analyze_items(items)))


def _describe_expressions(analyses: list[_Analysis]) -> dict[str, object]:
    row: dict[str, object] = {}
    notes = []
    verbs = [analysis.target.verb for analysis in analyses]
    for analysis, verb in zip(analyses, verbs, strict=True):
        side, parse, correction, _, argument = analysis
        row |= zip(_LEMMA_COLUMNS[side], (analysis.verb_lemma, argument.lemma, argument.relation), strict=True)
        tokens = [verb, argument.noun] if argument.noun else [verb]
        offsets = [offset for token in tokens for offset in (token.idx, get_end_offset(token))]
        row[f"spans_{side}"] = [offset - parse.candidate_offset for offset in offsets]
        if not correction.verb and not _is_plausible_verb(verb, verbs):
            notes.append(f"the {side} candidate may not be a verb")
        notes += argument.notes
    return row | {"notes": "; ".join(dict.fromkeys(notes))}


def _is_plausible_verb(token: Token, both_verbs: Sequence[Token]) -> bool:
    is_mistagged = bool(get_lemmas(token.text)) and any(map(is_verb, both_verbs))
    return (is_verb(token) or is_mistagged) and token.lemma_ != "be"


# Targets


def describe_targets(items: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each item and condition that describes its target.

    `sentence` is the whole text. `start` and `end` are the offsets of `word` in it, or of the verb alone if its
    particle is separated, and `head` is the offset of its head. A verb's `lemma`, `argument` and `relation` are those
    of `parse_expressions`. The other columns are `id`, `condition`, `word_class`, `sentence_length` and `notes`.
    """
    targets = _tabulate_targets(_select_inputs(items))
    targets.insert(0, "id", items["id"].repeat(2).reset_index(drop=True))
    return targets


@cached
def _tabulate_targets(items: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(_describe_target(analysis) for analyses in _analyze_items(items) for analysis in analyses)


def _describe_target(analysis: _Analysis) -> dict[str, object]:
    parse, target = analysis.parse, analysis.target
    first, *others = target.tokens
    is_contiguous = target.tokens[-1].i - first.i == len(others)
    start = parse.doc_offset + first.idx
    end = parse.doc_offset + get_end_offset(target.tokens[-1] if is_contiguous else first)
    separated_words = [] if is_contiguous else [token.text for token in others]
    head_offset = parse.doc_offset + target.head.idx
    sentence = parse.text[slice(*find_sentence_span(parse.text, head_offset))]
    return {
        "condition": analysis.side,
        "sentence": parse.text,
        "start": start,
        "end": end,
        "head": head_offset,
        "word": " ".join([parse.text[start:end], *separated_words]),
        "word_class": target.word_class,
        "sentence_length": len(WORD.findall(sentence.replace("-", ""))),
    } | (_describe_verb(analysis) if target.word_class == "verb" else _describe_nonverb(analysis))


def _describe_verb(analysis: _Analysis) -> dict[str, str]:
    target, argument, lemma = analysis.target, analysis.argument, analysis.verb_lemma
    if " " not in lemma:  # a corrected lemma may already have its particle
        lemma = " ".join([lemma, *(token.lower_ for token in target.tokens if token.i > target.head.i)])
    notes = "; ".join(filter(None, dict.fromkeys([target.note, *argument.notes])))
    return {"lemma": lemma, "argument": argument.lemma, "relation": argument.relation, "notes": notes}


def _describe_nonverb(analysis: _Analysis) -> dict[str, str]:
    tokens, head = analysis.target.tokens, analysis.target.head
    head_lemma = head.lower_ if head.pos_ == "VERB" else lemmatize_token(head)  # *burning* in "a burning question"
    lemma = "".join((head_lemma if token == head else token.lower_) + token.whitespace_ for token in tokens).strip()
    noun = find_described_noun(head)
    argument = analysis.correction.argument or (lemmatize_token(noun) if noun else "")
    return {"lemma": lemma, "argument": argument, "relation": "", "notes": analysis.target.note}


# The user's corrections


def _extract_corrections(items: pd.DataFrame) -> pd.DataFrame:
    """Return the user's values for LEMMAS, lemmatized. `argument` and `relation` are the default for both sides."""
    corrections = select_optional_columns(items, CORRECTIONS)
    for name in ("argument", "relation"):
        by_side = corrections[[f"{name}_metaphorical", f"{name}_literal"]]
        corrections[[name, f"{name}_literal"]] = by_side.where(by_side != "", corrections[name], axis=0).to_numpy()
    for columns, lemmatize in [
        (["verb_metaphorical", "verb_literal"], _lemmatize_verb_phrases),
        (["argument", "argument_literal"], _lemmatize_noun_phrases),
    ]:
        if phrases := sorted(set(corrections[columns].to_numpy().ravel()) - {""}):
            lemmas = dict(
                zip(phrases, map_with_cache(lemmatize, phrases, label="Lemmas", chunk_size=4096), strict=True)
            )
            corrections[columns] = corrections[columns].map(({"": ""} | lemmas).get).astype(object)
    return corrections[LEMMAS]


def _lemmatize_verb_phrases(phrases: list[str]) -> list[str]:
    """Keep a form that is itself a lemma, since the user may have written *found* to rule out *find*."""
    results = []
    for phrase in phrases:
        verb, *other_words = extract_verb_words(phrase) or [phrase]
        lemmas = get_lemmas(verb) or [verb]
        results.append(" ".join([verb if verb in lemmas else lemmas[0], *other_words]))
    return results


def _lemmatize_noun_phrases(phrases: list[str]) -> list[str]:
    """Return *coin* for *her gold coins*, and *piece* for *a piece of cake*. A name such as *james* is unchanged."""
    heads = [(re.findall(r"\w[\w'.-]*(?<![.'])", phrase.split(" of ")[0]) or [phrase])[-1] for phrase in phrases]
    docs = load_pipeline().pipe((f"They have their {head} ." for head in heads), disable=["parser"])
    lemmas = []
    for head, doc in zip(heads, docs, strict=True):
        token = doc[3]
        is_common_noun = token.text == head and token.pos_ == "NOUN" and get_lemmas(head, "NOUN")
        lemmas.append(lemmatize_token(token) if is_common_noun else head)
    return lemmas


# Pairs


def add_pairs(items: pd.DataFrame) -> pd.DataFrame:
    """Return `items` with each missing or empty `pair` set to its two verb lemmas, as in `grasp / understand`."""
    pairs = items.get("pair", pd.Series("", items.index, dtype="str"))
    if (unnamed := items[pairs == ""]).empty:
        return items
    labels = []
    for side, group_ids in zip(SIDES, _group_by_verb(unnamed), strict=True):
        group_verbs = add_expressions(unnamed[~group_ids.duplicated()])[f"verb_{side}"].reset_index(drop=True)
        verbs = group_ids.map(group_verbs)
        labels.append(verbs.groupby(verbs.map(make_spelling_key)).transform("first"))
    return items.assign(pair=pairs.mask(pairs == "", labels[0] + " / " + labels[1]))


def _group_by_verb(items: pd.DataFrame) -> Iterator[pd.Series]:
    """Yield, for each side, group ids such that a group's items have the same verb and only one need be parsed."""
    contrasts = pd.DataFrame(starmap(_extract_contrast, items[list(SIDES)].to_numpy()), items.index, SIDES)
    # Unless one verb form differs, as it does not in "gnawed [her heart / the bone]", an item is a group of its own.
    is_verb_form = contrasts.map(lambda words: " " not in words and bool(get_lemmas(words))).all(axis=1)
    has_no_request = (select_optional_columns(items, TARGETS) == "").all(axis=1)
    singleton_ids = pd.Series(range(len(items)), items.index).mask(is_verb_form & has_no_request, -1)
    corrections = _extract_corrections(items)
    for side, other_side in (SIDES, SIDES[::-1]):
        is_ambiguous = contrasts[side].map(lambda words: len(get_lemmas(words)) > 1)  # *found*: find or found
        keys = [contrasts[side], contrasts[other_side].where(is_ambiguous, ""), corrections[f"verb_{side}"]]
        yield contrasts.groupby([*keys, singleton_ids], sort=False).ngroup()


def _extract_contrast(metaphorical: str, literal: str) -> list[str]:
    """Return each candidate's differing words."""
    differing = zip((metaphorical, literal), find_differing_words(metaphorical, literal), strict=True)
    return [" ".join(text[start:end] for start, end in spans) for text, spans in differing]
