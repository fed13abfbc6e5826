"""String operations on stimuli that need no parse: marks, slots, spacing, and word and sentence spans."""

import re
from difflib import SequenceMatcher
from itertools import takewhile

from metaphoricity.nlp.dictionary import get_function_words, is_known_word, is_participle

Span = tuple[int, int]

WORD = re.compile(r"\w+(?:['’]\w+)*")
LETTER = re.compile(r"[^\W\d_]")
_TOKEN = re.compile(rf"{WORD.pattern}|\S")
_NO_SPACE_AFTER = re.compile(r"""(?:[(\[{“‘]|(?:^|\s)["']|\w[-—])$""")
_NO_SPACE_BEFORE = re.compile(r"""[,.;:!?)\]}…%’”]|["'](?:[\s,.;:!?)]|$|s\b)|[-/—]\w""")
MARK_TAGS = "b|i|u|em|strong|mark"
STARRED = r"(?<![\w*])[*_]{1,3}(?P<starred>[\"'“‘\[]*[^\W_][^*_]{0,200})(?<![\s(\[/])[*_]{1,3}(?![\w*])"
_TARGET_MARK = re.compile(rf"</?(?:{MARK_TAGS})>|{STARRED}", re.IGNORECASE)
_BE_OR_HAVE = {"be", "being", "been", "am", "is", "are", "was", "were", "have", "has", "had", "having"}
_OTHER_AUXILIARY = re.compile(r"to|not|will|would|can|could|\w+n['’]t")
_ADVERB = re.compile(r"not|never|already|always|just|often|\w{3,}ly")
_SPACE_BEFORE_PUNCTUATION = re.compile(r""" +(?=[,.;:!?]+(?:[\s"')\]]|$))""")  # but not before .5 or .com
_TRANSPOSED_SPACE = re.compile(r" +([,;:!?])(?=[^\W\d_])")  # "book ,then"
_SENTENCE_END = re.compile(r"""(?<![.!?…])(?P<stop>[.!?…]+)(?P<closers>["')\]]*)\s+(?=["'(\[]*(?P<next>\w+\.?))""")
_TITLE = re.compile(r"Mrs?|Ms|Dr|Prof|Rev|Gen|Col|Capt|Lt|Sgt|Sen|Gov|Mt|vs?|cf|e\.g|i\.e")
_ABBREVIATION = re.compile(
    r"[A-HJ-Z]|(?:[A-Za-z]{1,2}\.)+[A-Za-z]|al|etc|pp?|ca|approx|[Ff]ig|[Vv]ol|St|Jr|Sr|Inc|Ltd|Co|Corp|Dept|Ave"
    r"|Jan|Feb|Mar|Apr|Aug|Sept?|Oct|Nov|Dec"
)


def strip_target_marks(text: str) -> str:
    """Remove the marks of `<b>grasped</b>`, `*grasped*` and `_grasped_`."""
    return _TARGET_MARK.sub(lambda match: match["starred"] or "", text)


def normalize_spacing(text: str) -> str:
    """Remove the space before `, . ; : ! ?`, as in tokenized text."""
    return _TRANSPOSED_SPACE.sub(r"\1 ", _SPACE_BEFORE_PUNCTUATION.sub("", text))


def map_spaced_span(text: str, start: int, end: int) -> Span:
    """Return the span in `normalize_spacing(text)` of `text[start:end]`, which neither starts nor ends with a space."""
    return len(normalize_spacing(text[: start + 1])) - 1, len(normalize_spacing(text[:end]))


def find_sentence_span(text: str, offset: int) -> Span:
    """Return the span of the sentence that contains `offset`, by punctuation and capitalization."""
    start = 0
    for match in filter(_is_sentence_boundary, _SENTENCE_END.finditer(text)):
        if match.end() > offset:
            return start, match.end("closers")
        start = match.end()
    return start, len(text)


def _is_sentence_boundary(match: re.Match[str]) -> bool:
    """Classify a match of _SENTENCE_END. After an abbreviation or a quoted ! or ?, a capital may be a name's."""
    text, stop, next_word = match.string, match["stop"], match["next"]
    if stop == ".":
        previous_word = re.split(r"[^\w.']", text[max(0, match.start() - 30) : match.start()])[-1].lstrip("'")
        return _is_full_stop(previous_word, next_word)
    if stop[-1] in "!?" and match["closers"]:
        return _is_sentence_opener(next_word)
    is_quoted = text.count('"', 0, match.start()) % 2 == 1 and text.find('"', match.end()) >= 0
    return not next_word[0].islower() and not is_quoted


def _is_full_stop(previous_word: str, next_word: str) -> bool:
    """Return whether a period between these words ends a sentence."""
    if _TITLE.fullmatch(previous_word) or (previous_word.lower() == "no" and next_word[0].isdigit()):
        return False
    if _ABBREVIATION.fullmatch(previous_word):
        return _is_sentence_opener(next_word)
    return not next_word[0].islower() or is_known_word(previous_word)  # an unknown word may be an abbreviation


def _is_sentence_opener(word: str) -> bool:
    """Return whether `word` is a capitalized function word other than *I*. An initial has a period, and is none."""
    return word[0].isupper() and word != "I" and word.lower() in get_function_words()


def extract_verb_words(text: str) -> list[str]:
    """Return the lower-case words of a verb phrase, without list numbering or the auxiliaries of *to have grasped*."""
    text = re.sub(r"^\s*\d+[.)]", "", strip_target_marks(text)).lower()
    is_code = re.search(r"[<>=$@#{}\\]", text)
    words = [] if is_code else re.findall(r"\w+(?:[-'’]\w+)*", text)
    while len(words) > 1 and (length := _count_auxiliary_words(words)):
        words = words[length:]
    return words


def _count_auxiliary_words(words: list[str]) -> int:
    """Return the length of a leading auxiliary with its adverbs, or 0. *Have* is none in *have lunch*."""
    first, *rest = words
    if len(rest) == 1 and rest[0] in ("to", "on", "off", "in", "out", "up", "over", "back"):
        return 0
    if first in _BE_OR_HAVE:
        adverb_count = len(list(takewhile(_ADVERB.fullmatch, rest[:-1])))
        return 1 + adverb_count if rest[adverb_count] == "to" or is_participle(rest[adverb_count]) else 0
    return int(bool(_OTHER_AUXILIARY.fullmatch(first)) or (first in ("do", "does", "did") and rest[0] == "not"))


def fill_slot(
    before: str, candidate: str, after: str = "", space_before: bool | None = None, space_after: bool | None = None
) -> tuple[str, int]:
    """Return the text with `candidate` in its slot, and the candidate's offset.

    Where `space_before` or `space_after` is None or NaN, the adjacent punctuation decides whether there is a space.
    """
    before, after = before.strip(), after.strip()
    if before and (space_before if space_before in (True, False) else not _NO_SPACE_AFTER.search(before)):
        before += " "
    if after and (space_after if space_after in (True, False) else not _NO_SPACE_BEFORE.match(after)):
        after = " " + after
    return before + candidate + after, len(before)


def shift_spans(spans: tuple[Span, ...], offset: int) -> tuple[Span, ...]:
    """Add `offset` to both ends of each span."""
    return tuple((start + offset, end + offset) for start, end in spans)


def find_word_spans(text: str) -> tuple[Span, ...]:
    return tuple(word.span() for word in WORD.finditer(text))


def find_differing_words(first: str, second: str) -> tuple[tuple[Span, ...], tuple[Span, ...]]:
    """Return, for each of two expressions, the spans of the tokens that the other lacks.

    If one only adds to the other (*give* / *give up*), the adjacent token is included, so that neither result is empty.
    """
    left, right = list(_TOKEN.finditer(first)), list(_TOKEN.finditer(second))
    matcher = SequenceMatcher(None, [token[0] for token in left], [token[0] for token in right], autojunk=False)
    left_spans: set[Span] = set()
    right_spans: set[Span] = set()
    for operation, i, i_end, j, j_end in matcher.get_opcodes():
        if operation in ("insert", "delete"):
            i, i_end, j, j_end = (i - 1, i_end, j - 1, j_end) if i and j else (i, i_end + 1, j, j_end + 1)
        if operation != "equal":
            left_spans.update(word.span() for word in left[i:i_end])
            right_spans.update(word.span() for word in right[j:j_end])
    return tuple(sorted(left_spans)), tuple(sorted(right_spans))
