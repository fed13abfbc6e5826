"""Parse an item once per candidate, and locate its candidate, differing and requested tokens."""

import re
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from metaphoricity.nlp.casing import restore_case
from metaphoricity.nlp.dictionary import get_lemmas
from metaphoricity.nlp.pipeline import lemmatize_token, load_pipeline, split_prefixes
from metaphoricity.nlp.spans import Span, shift_spans
from metaphoricity.nlp.spelling import make_spelling_key
from metaphoricity.stimuli.items import TARGETS, FilledText, fill_candidates, select_optional_columns
from metaphoricity.stimuli.sentence_pairs import OFFSET_COLUMNS, SIDES

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_OFFSETS = [f"{name}_{side}" for side in SIDES for name in OFFSET_COLUMNS]
_TEXT_COLUMNS = ["before", *SIDES, "after", "space_before", "space_after", *TARGETS, *_OFFSETS]
_MAX_PARSED_AFTER = 300  # characters after the slot
_COPULAS = ("be", "become", "seem", "remain")


class CandidateParse(NamedTuple):
    """The parse of an item with one candidate in its slot."""

    text: str  # the whole text, of which the parsed `Doc` may be an excerpt
    doc_offset: int  # where the `Doc` starts in `text`
    candidate_offset: int  # where the candidate starts in the `Doc`
    mark_offset: int | None  # where the user's mark starts in the `Doc`
    stimulus: list[Token]  # all tokens but those of a context that came in columns of its own
    candidate: list[Token]
    differing: list[Token]  # those of the stimulus that the other text lacks, or if there are none, `requested`
    requested: list[Token]  # the occurrence of `requested_text`; empty if there is none
    requested_text: str = ""  # the target that the user marked or named
    note: str = ""  # a problem with the request


def select_text_columns(items: pd.DataFrame) -> pd.DataFrame:
    """Return the columns that `parse_candidates` reads, so that no other column enters a cache key."""
    return items[items.columns.intersection(_TEXT_COLUMNS)]


def parse_candidates(items: pd.DataFrame) -> Iterator[list[CandidateParse]]:
    """Yield the metaphorical and the literal parse of each item.

    Only the slot's sentence is parsed, unless a requested target or an offset may refer to text outside it.
    """
    requests, offsets = select_optional_columns(items, TARGETS), items.reindex(columns=_OFFSETS)
    needs_whole_text = (requests != "").any(axis=1) | offsets.notna().any(axis=1)
    prefixes = pd.Series([parts[-1] for parts in split_prefixes(items["before"])], items.index, dtype="str")
    shortened = items.assign(before=prefixes, after=items["after"].str[:_MAX_PARSED_AFTER])
    excerpts = _fill_all_candidates(shortened.mask(needs_whole_text, items, axis=0))
    docs = load_pipeline().pipe((restore_case(excerpt.text.lstrip()) for excerpt in excerpts), batch_size=128)
    offset_rows = offsets.to_numpy(float).reshape(-1, len(OFFSET_COLUMNS))
    parses = map(_build_parse, docs, excerpts, _fill_all_candidates(items), offset_rows, strict=True)
    yield from map(_locate_requests, batched(parses, 2, strict=True), requests.to_numpy().tolist(), strict=True)


def _fill_all_candidates(items: pd.DataFrame) -> list[FilledText]:
    return [filled for item in items.itertuples() for filled in fill_candidates(item)]


def _build_parse(doc: Doc, excerpt: FilledText, whole: FilledText, offsets: Sequence[float]) -> CandidateParse:
    """`doc` is the parse of `excerpt` without its leading space. `offsets` holds OFFSET_COLUMNS, each possibly NaN."""
    mark_offset, start, end = offsets
    start, end = (0, len(doc.text)) if pd.isna(start + end) else (int(start), int(end))
    candidate_span, *differing_spans = shift_spans(
        (excerpt.span, *excerpt.differing), len(doc.text) - len(excerpt.text)
    )
    return CandidateParse(
        text=whole.text.lstrip(),
        doc_offset=whole.span[0] - whole.text.startswith(" ") - candidate_span[0],
        candidate_offset=candidate_span[0],
        mark_offset=None if pd.isna(mark_offset) else int(mark_offset),
        stimulus=_get_overlapping_tokens(doc, (start, end)) or list(doc),
        candidate=_get_overlapping_tokens(doc, candidate_span),
        differing=_get_overlapping_tokens(doc, *(span for span in differing_spans if start <= span[0] < end)),
        requested=[],
    )


def _locate_requests(parses: Sequence[CandidateParse], requests: list[str]) -> list[CandidateParse]:
    """Locate each sentence's requested target. A word of both sentences need be requested for only one."""
    located = list(map(_locate_request, parses, requests, strict=True))
    if requests.count("") == 1:
        index = requests.index("")
        source = located[1 - index]
        copy = _locate_request(parses[index], source.requested_text)
        if source.requested and copy.requested and _is_request_differing(source) == _is_request_differing(copy):
            located[index] = copy
    return located


def _is_request_differing(parse: CandidateParse) -> bool:
    return parse.requested[0] in parse.differing


def _locate_request(parse: CandidateParse, request: str) -> CandidateParse:
    """Set `requested` to the marked occurrence of `request`, or else to the one nearest to a differing token."""
    if not request:
        return parse
    parse, doc = parse._replace(requested_text=request), parse.stimulus[0].doc
    if not (spans := _find_occurrences(request, parse.stimulus)):
        return parse._replace(note=f"the target {request} is not in the sentence")
    tokens = _get_overlapping_tokens(doc, min(spans, key=lambda span: _measure_distance(span[0], parse)))
    if len(tokens) > 1 and tokens[0].lower_ in ("a", "an", "the"):
        tokens = tokens[1:]
    sentence_starts = {_get_overlapping_tokens(doc, span)[0].sent.start for span in spans}
    if parse.mark_offset is None and len(sentence_starts) > 1:
        parse = parse._replace(note=f"{request} is in more than one sentence. Mark the one that you mean")
    return parse._replace(requested=tokens, differing=parse.differing or tokens)


def _measure_distance(offset: int, parse: CandidateParse) -> int:
    """Return the distance to the mark, or else to a differing token, or else to the end of the text."""
    if parse.mark_offset is not None:
        return abs(offset - parse.mark_offset)
    return min((abs(offset - token.idx) for token in parse.differing), default=len(parse.text) - offset)


def _find_occurrences(phrase: str, tokens: list[Token]) -> list[Span]:
    """Return the spans of `phrase` among `tokens`: verbatim, then with its first word in any inflection."""
    first_word, *other_words = phrase.lower().split()
    verbatim = re.compile(rf"(?<!\w){re.escape(phrase)}(?!\w)", re.IGNORECASE)
    matches = verbatim.finditer(tokens[0].doc.text, tokens[0].idx, get_end_offset(tokens[-1]))
    spans = [match.span() for match in matches]
    keys = set(map(make_spelling_key, [first_word, *get_lemmas(first_word), *get_lemmas(first_word, "NOUN")[:1]]))
    for token in tokens:
        if not keys.isdisjoint(map(make_spelling_key, [token.lower_, lemmatize_token(token), *get_lemmas(token.text)])):
            spans.append((token.idx, get_end_offset(_find_phrase_end(token, other_words))))
    return spans


def _find_phrase_end(first: Token, other_words: list[str]) -> Token:
    """Return the token of the last of `other_words`, which may be a separated particle, or `first` if there is none."""
    following = list(first.doc[first.i + 1 :][: len(other_words)])
    if [token.lower_ for token in following] != other_words:
        following = [child for child in first.rights if [child.lower_] == other_words]
    return following[-1] if following else first


def _get_overlapping_tokens(doc: Doc, *spans: Span) -> list[Token]:
    return [token for token in doc if any(start < get_end_offset(token) and token.idx < end for start, end in spans)]


def get_end_offset(token: Token) -> int:
    return token.idx + len(token)


def get_children(token: Token, *relations: str) -> list[Token]:
    """Return the dependents of `token` that have one of these dependency labels."""
    return [child for child in token.children if child.dep_ in relations]


def is_verb(token: Token) -> bool:
    return token.pos_ in ("VERB", "AUX")


def find_predicate(verb: Token) -> Token | None:
    """Return a copula's predicate: *jail* in *the job is (like) a jail*, and *bitter* in *it became bitter*."""
    if verb.lemma_ not in _COPULAS:
        return None
    predicates = [child for child in verb.rights if child.dep_ in ("attr", "acomp", "oprd")]
    predicates += [noun for child in verb.rights if child.lower_ == "like" for noun in get_children(child, "pobj")]
    return next(iter(predicates), None)


def find_governing_verb(noun: Token) -> Token | None:
    """Return the verb of which `noun` is the subject, the object or a prepositional object."""
    dependent = noun.head if noun.dep_ == "pobj" else noun
    is_argument = dependent.dep_ in ("dobj", "nsubj", "nsubjpass", "prep")
    return dependent.head if is_argument and dependent.head.pos_ == "VERB" else None
