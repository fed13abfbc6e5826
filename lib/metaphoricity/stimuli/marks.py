"""Read the target that a text marks as `<b>word</b>`, `*word*` or `_word_`.

The same marks also indicate titles and stress. Those that can be recognized without a parse are discarded here; the
rest become the `target_*` columns, which `targets.TARGET_RULES` treats as the user's request.
"""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from metaphoricity.nlp.dictionary import get_lemmas
from metaphoricity.nlp.normalization import normalize_line
from metaphoricity.nlp.spans import MARK_TAGS, STARRED, WORD, Span, strip_target_marks

_MARK = re.compile(rf"<({MARK_TAGS})>(?P<tagged>.+?)</\1>|{STARRED}", re.IGNORECASE)
_STRESSED_WORD = re.compile(
    r"not?|never|always|ever|really|very|so|too|quite|only|already|finally|actually|again|also|now|then"
    r"|an?|the|this|that|these|those|all|every|each|any|some|both|and|but|or|\w+n't|\w+sel(f|ves)"
    r"|i|me|my|you|your|he|him|his|she|her|it|its|we|us|our|they|them|their|(any|every|no|some)(one|body|thing)"
    r"|am|is|are|was|were|do|does|did|cannot|could|would|shall|should|may|must"
)
_BEFORE_SENTENCE = re.compile(r"""(?:^|[.!?:]["')]* |, ["'])["'(]*$""")
_PARTICLE = re.compile(r"up|down|in|out|on|off|over|away|back|through|a(bout|cross|long|part|round|side)|into|with")
_MAX_PARTICLE_GAP = 3  # words


class TargetRequest(NamedTuple):
    words: str  # empty if the user requested no target
    start: int | None = None  # the mark's offset in the normalized text without marks


def read_target_requests(texts: Sequence[str], cells: Sequence[str]) -> list[TargetRequest]:
    """Return the request of each of an item's two `texts`. Its cell of a target column takes precedence over a mark."""
    plain_texts, marks = zip(*map(_extract_marks, texts), strict=True)
    first, second = ([text[start:end] for start, end in spans] for text, spans in zip(plain_texts, marks, strict=True))
    # One word that is marked in both texts may be a name used as a metaphor: "my boss is *Napoleon*".
    allows_name = first == second and len(first) == 1 and first[0].isalpha()
    return [
        _make_request(text, spans, normalize_target(cell), allows_name)
        for text, spans, cell in zip(plain_texts, marks, cells, strict=True)
    ]


def normalize_target(cell: str) -> str:
    """Strip marks and surrounding punctuation, such as a full stop that was copied with a sentence's last word."""
    return normalize_line(strip_target_marks(cell)).strip("\"'.,;:!? ")


def _extract_marks(text: str) -> tuple[str, list[Span]]:
    """Return the normalized text without marks, and the spans of the marked words in it."""
    text, plain_text, spans, position = normalize_line(text), "", [], 0
    for mark in _MARK.finditer(text):
        plain_text += strip_target_marks(text[position : mark.start()])
        content = strip_target_marks(mark["tagged"] or mark["starred"])
        if words := list(WORD.finditer(content)):
            spans.append((len(plain_text) + words[0].start(), len(plain_text) + words[-1].end()))
        plain_text, position = plain_text + content, mark.end()
    plain_text += strip_target_marks(text[position:])

    def map_offset(offset: int) -> int:  # removing a tag may leave two adjacent spaces
        return len(re.sub(" +", " ", plain_text[:offset]).lstrip())

    return normalize_line(plain_text), [(map_offset(start), map_offset(end)) for start, end in spans]


def _make_request(text: str, marks: list[Span], name: str, allows_name: bool) -> TargetRequest:
    """`name` is the target column's value. With one, a mark only selects among its occurrences."""
    marks = _select_named_marks(text, marks, name) if name else _trim_titles_and_stress(text, marks, allows_name)
    if not marks or not all(_is_one_phrase(text, *pair) for pair in pairwise(marks)):
        return TargetRequest(name)
    words = text[marks[0][0] : marks[-1][1]]
    is_redundant = name.lower().startswith(words.lower()) and text.lower().count(words.lower()) == 1
    return TargetRequest(name) if is_redundant else TargetRequest(words, marks[0][0])


def _select_named_marks(text: str, marks: list[Span], name: str) -> list[Span]:
    """Return the first mark on a form of `name`, and one more for each further word of `name`."""
    name_words = name.lower().split()
    for index, (start, end) in enumerate(marks):
        form = text[start:end].lower().split()[0]
        if form.startswith(name_words[0]) or name_words[0] in get_lemmas(form):
            return marks[index : index + len(name_words)]
    return []


def _trim_titles_and_stress(text: str, marks: list[Span], allows_name: bool) -> list[Span]:
    """Remove them from both ends only, since *the* belongs to a phrase that is marked word by word."""
    indices = [
        index
        for index, mark in enumerate(marks)
        if not _is_stress(text, *mark) and (allows_name or not _is_title(text, *mark))
    ]
    return marks[indices[0] : indices[-1] + 1] if indices else []


def _is_title(text: str, start: int, end: int) -> bool:
    """Return whether the span has a capitalized word other than the first of a sentence."""
    words = WORD.findall(text[start:end])
    if _BEFORE_SENTENCE.search(text[max(0, start - 8) : start]):
        words = words[1:]
    return any(word.capitalize() == word for word in words)


def _is_stress(text: str, start: int, end: int) -> bool:
    """Return whether the span has only function words, or is a whole text in italics."""
    is_whole_text = " " in text and not (WORD.search(text, 0, start) or WORD.search(text, end))
    return is_whole_text or all(map(_STRESSED_WORD.fullmatch, WORD.findall(text[start:end].lower())))


def _is_one_phrase(text: str, first: Span, second: Span) -> bool:
    """Return whether two marks are adjacent, or the second is a nearby particle, as in `*gave* it *up*`."""
    gap = len(text[first[1] : second[0]].split())
    return gap == 0 or (gap <= _MAX_PARTICLE_GAP and bool(_PARTICLE.fullmatch(text[slice(*second)].lower())))
