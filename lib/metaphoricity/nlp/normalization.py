"""The one normalizer, for the tagger, the corpus reader and stimuli. It keeps offsets into the source text."""

import html
import re
import unicodedata
from collections import Counter
from itertools import pairwise

from metaphoricity.nlp.alignment import AlignedText
from metaphoricity.nlp.casing import restore_case
from metaphoricity.nlp.dictionary import (
    check_english,
    get_function_words,
    get_lemmas_by_class,
    is_foreign,
    is_known_word,
)

MARKUP_TAG = re.compile(r"""</?([A-Za-z][\w:.-]*)(?:\s+[\w:.-]+=(?:"[^"<>]*"|'[^'<>]*'|[^\s<>"']+))*\s*/?>""")
PARAGRAPH = re.compile(r"[^\s](?:[^\n\u2029]++|\n(?![ \t]*[\n\u2029]))*")
BLOCK_TAGS = {"p", "div", "li", "td", "th", "tr", "dt", "dd", "blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}

_PARAGRAPH_BREAK = "\u2029"  # one character, so that it can replace a newline without moving any offset
_LETTER = r"[^\W\d_]"
_INLINE_TAGS = {"a", "b", "i", "u", "em", "strong", "span", "mark", "font"}

_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,30});")
_INVISIBLE = re.compile(r"\u00ad(?:[ \t]*\r?\n[ \t]*)?|[\u200b\u200e\u200f\u2060\ufeff\ufffe]|\r(?=\n)")
_LIGATURE = re.compile("[ﬀ-ﬆſ]")
_DECOMPOSED_LETTER = re.compile(r".[\u0300-\u036f]+")
_CONTROL_OR_SPACE = re.compile(r"[\0-\b\x0e-\x1f\x7f-\x84\x86-\xa0\u2000-\u200a\u202f\u3000\ud800-\udfff\uffff]")
_PLAIN_CHARACTERS = str.maketrans("‘’‚“”„\u2010\u2011\r\v\f\x85\u2028", "'''\"\"\"--\n\n\n\n\n")

_PDF_HYPHEN = re.compile(r"(?<=\w)[\ufffe\x02]\s*")  # PDF tools write these for a hyphen at the end of a line
_BROKEN_WORD = re.compile(rf"\b({_LETTER}++)[-¬](\s++)(?=({_LETTER}+))")
_EMOJI = re.compile(r"[\U0001f000-\U0001faff\u2600-\u27bf\u2b00-\u2bff\ufe0f\u200d\u20e3]+")
_EMPHASIS = re.compile(r"(?<![\w*])[_*]++(?=[^\W_])|(?<=[^\s_*])[_*]++(?![\w*])")
_SPLIT_CLITIC = re.compile(r"(?<=\w) (?=(?:n't|'(?:s|m|d|re|ve|ll))\b)", re.IGNORECASE)
_MISSING_SPACE = re.compile(
    rf"(?<={_LETTER}[,;:!?])(?=[\"(]?{_LETTER})|(?<={_LETTER}[!?]{{2}})(?={_LETTER})"  # village;grief
    rf"|(?<={_LETTER})(?=[(\[]{_LETTER}{{3}})|(?<={_LETTER}{{3}}[)\]])(?={_LETTER})"  # village(grief)came
    rf"|(?<=\s-)(?={_LETTER})|(?<={_LETTER})(?=- (?!and\b|or\b|to\b))"  # -which nobody checked-
)
_GLUED_PERIOD = re.compile(r"(?<![\w.])([a-z]{3,}+)\.(?=([a-z]{3,}+)(?![\w/]|\.\w))")
_BULLET = re.compile(r"[-•*–▪●]\s|\d{1,3}[.)]\s")
_MIN_WRAP_WIDTH = 50  # characters; verse and lists are narrower

_GUTENBERG_START = r"\*{3} ?START OF TH(?:E|IS) PROJECT GUTENBERG[^*]{0,300}\*{3}"
_GUTENBERG_END = r"(?:\*{3} ?|^)END OF (?:THE |THIS )?PROJECT GUTENBERG"
_GUTENBERG_LICENCE = re.compile(
    rf"(?ims){_GUTENBERG_END}.*?(?:{_GUTENBERG_START}|\Z)|\A(?:(?!{_GUTENBERG_END}).)*?{_GUTENBERG_START}"
)
_ADDRESS = re.compile(
    r"""(?i)\b(?:https?://|ftp://|www\.)[^\s<>"]*[^\s<>".,;:!?)\]']"""
    r"|(?<![\w.+-])[\w.+-]++@[\w-]++(?:\.[\w-]+)+"
    r"|(?<![\w.-])(?:[\w-]++\.){1,5}(?:com|org|net|edu|gov|io|co\.uk)\b(?:/[^\s<>\"]*[\w/])?"
)
_CUE = (
    r"(?:applause|laugh(?:s|ing|ter)|cheer(?:s|ing)|music|inaudible|unintelligible|cross-?talk|pauses?|sighs?|coughs?"
    r"|silence|booing|chuckles|sic|illustration)\b"
)
_TRANSCRIPT_NOTE = re.compile(
    rf"(?i:\[(?:\w+ ){{0,3}}{_CUE}[^][]{{0,200}}\]|\((?:\w+ )?{_CUE}(?: and \w+)?\.?\))"
    r"|[\[(]\d{1,2}:\d\d(?::\d\d)?(?:\.\d+)?[\])]"
    r"|(?<=\s)\(\.\)(?=\s)"  # a micropause, which would otherwise end the sentence
    r"|(?m:^|(?<=[.!?] ))\[[A-Za-z][^][\n]{0,60}\](?=[ \t]*(?:\n|\Z)| [A-Z][a-z])"  # brackets between sentences
)
_FOOTNOTE_MARK = re.compile(
    r"\[(?:\d{1,3}(?:[,–-] ?\d{1,3})*|[a-z]|note \d+|citation needed|edit)\](?!\w)"
    r"|(?<=[^\s\d]{2})[⁰¹²³⁴-⁹†‡]+"
    r"|(?<=[a-z]{4}[.,;])\d{1,3}(?= [A-Za-z]|\n)"
)
_SPEAKER_LABEL = re.compile(
    r"(?m)(?:^[ \t]*(?:>> ?|- ?(?=[A-Z][A-Z\d .']+:))?"  # subtitles mark a new speaker with >> or a dash
    r"(?P<name>[A-Z][\w.'-]{0,20}(?: [A-Z\d][\w.'-]{0,20}){0,3})|(?<=[.!?] )[A-Z]{3,20})"
    r":(?=\s(?P<speech>.{0,40}))"
)

_CONTRACTION = re.compile(rf"\b({_LETTER}+)'(ve|ll|re|d)\b(?='ve| (\w+)|)")
_EXPANDED_CLITICS = {"ve": "have", "ll": "will", "re": "are", "d": "'d"}


def normalize_line(text: str) -> str:
    """Return `text` on one line, without entities, curly quotes, ligatures or invisible characters."""
    if not (text.isascii() and text.isprintable() and "&" not in text):
        _normalize_characters(aligned := AlignedText(text))
        text = aligned.text
    return " ".join(text.split())


def normalize_text(text: str, by_line: bool = False) -> AlignedText:
    """Return the running English text of a document, aligned with `text`. `PARAGRAPH` matches its paragraphs.

    With `by_line`, each line is a paragraph.
    """
    aligned = AlignedText(text)
    aligned.substitute(_PDF_HYPHEN, "-\n")
    _normalize_characters(aligned)
    aligned.substitute(MARKUP_TAG, _replace_tag)
    if by_line:
        aligned.text = aligned.text.replace("\n", _PARAGRAPH_BREAK)
    _exclude_paratext(aligned)
    aligned.substitute(_EMOJI, " ")
    aligned.substitute(_EMPHASIS, "")
    aligned.substitute(_BROKEN_WORD, _rejoin_word)
    aligned.substitute(_SPLIT_CLITIC, "")
    aligned.substitute(_MISSING_SPACE, " ")
    aligned.substitute(_GLUED_PERIOD, _separate_words)
    aligned.substitute(PARAGRAPH, _mark_deliberate_line_breaks)
    _exclude_foreign_text(aligned)
    aligned.text = restore_case(aligned.text)
    return aligned


def split_paragraphs(text: str, by_line: bool = False) -> list[str]:
    """Return the normalized paragraphs of a corpus text. Raise `FormatError` if it is mostly not English."""
    check_english(MARKUP_TAG.sub(lambda tag: " " + "\n" * tag[0].count("\n"), text))
    return PARAGRAPH.findall(normalize_text(text, by_line).text)


def prepare_for_parser(text: str) -> str:
    """Return a sentence or paragraph on one line, spelled as in the newspapers that spaCy's model was trained on."""
    text = _SPLIT_CLITIC.sub("", _EMPHASIS.sub("", normalize_line(text)))
    return _CONTRACTION.sub(_expand_contraction, restore_case(text))


def _normalize_characters(aligned: AlignedText) -> None:
    aligned.substitute(_ENTITY, lambda entity: html.unescape(f"&{entity[1]};"))
    aligned.substitute(_INVISIBLE, "")
    aligned.substitute(_LIGATURE, lambda ligature: unicodedata.normalize("NFKC", ligature[0]))
    aligned.substitute(_DECOMPOSED_LETTER, lambda letter: unicodedata.normalize("NFC", letter[0]))
    aligned.text = _CONTROL_OR_SPACE.sub(" ", aligned.text.translate(_PLAIN_CHARACTERS))


def _replace_tag(tag: re.Match[str]) -> str:
    """An inline tag may end inside a word, as in `<a>horse</a>s`."""
    name = tag[1].lower()
    if name in BLOCK_TAGS:
        return "\n\n"
    return "" if name in _INLINE_TAGS else "\n" if name == "br" else " "


def _exclude_paratext(aligned: AlignedText) -> None:
    if "gutenberg" in aligned.text.lower():  # the pattern is slow
        aligned.exclude("Project Gutenberg's licence", _GUTENBERG_LICENCE, _PARAGRAPH_BREAK)
    aligned.exclude("web or email address", _ADDRESS, " ")
    aligned.exclude("footnote mark", _FOOTNOTE_MARK, "")
    aligned.exclude("transcriber's note", _TRANSCRIPT_NOTE, "")

    name_counts = Counter(label["name"] for label in _SPEAKER_LABEL.finditer(aligned.text) if label["name"])
    is_transcript = max(name_counts.values(), default=0) > 1

    def replace_label(label: re.Match[str]) -> str:
        stands_out = label[0].isupper() and not label["speech"].isupper()
        return _PARAGRAPH_BREAK if is_transcript or stands_out else label[0]

    aligned.exclude("speaker's name", _SPEAKER_LABEL, replace_label)


def _exclude_foreign_text(aligned: AlignedText) -> None:
    """A short paragraph gives too little evidence, so the whole text is tested first."""
    if is_foreign(aligned.text):
        aligned.exclude("not English", re.compile(r"(?s).+"), "")
    else:
        aligned.exclude("not English", PARAGRAPH, lambda paragraph: "" if is_foreign(paragraph[0]) else paragraph[0])


def _rejoin_word(match: re.Match[str]) -> str:
    """Decide by the dictionary between *govern-ment* and *well-known*."""
    left, gap, right = match.groups()
    if is_known_word(left + right):
        return left
    if gap.count("\n") != 1 or right in ("and", "or"):  # a dash, or "pre- and post-war"
        return match[0]
    return f"{left}-" if right.istitle() or (is_known_word(left) and is_known_word(right)) else left


def _separate_words(match: re.Match[str]) -> str:
    return f"{match[0]} " if all(map(is_known_word, match.groups())) else match[0]


def _mark_deliberate_line_breaks(paragraph: re.Match[str]) -> str:
    """Replace each newline after a heading or a list item by a paragraph break. Hard wrapping and verse are kept."""
    lines = paragraph[0].split("\n")
    if len(lines) == 1:
        return paragraph[0]
    stripped_lines = [line.strip() for line in lines if line.strip()]
    if _is_list(stripped_lines):
        return _PARAGRAPH_BREAK.join(lines)
    wrap_width = sorted(map(len, stripped_lines))[3 * len(stripped_lines) // 4]
    separators = [
        _PARAGRAPH_BREAK if _is_deliberate_break(line.strip(), next_line.strip(), wrap_width) else "\n"
        for line, next_line in pairwise(lines)
    ]
    return "".join(line + separator for line, separator in zip(lines, [*separators, ""], strict=True))


def _is_list(lines: list[str]) -> bool:
    """Return whether each line stands alone, as headlines do. In verse and wrapped prose, a sentence spans lines."""
    lower_case_count = sum(line.split()[0].islower() for line in lines)
    if lower_case_count > len(lines) // 10 or any(line.endswith((",", ";")) for line in lines):
        return False
    is_terminated = [line.rstrip("\"')").endswith((".", "!", "?")) for line in lines]
    return not lines[-1].rstrip("\"')").endswith(".") or 2 * sum(is_terminated) > len(lines)


def _is_deliberate_break(line: str, next_line: str, wrap_width: int) -> bool:
    """A wrapping program would not have broken a line that has room for the next word."""
    next_word = next_line.partition(" ")[0]
    has_room = len(line) + len(next_word) < 0.75 * wrap_width
    if _BULLET.match(next_line):
        return has_room or bool(_BULLET.match(line)) or line.endswith(":")
    return has_room and wrap_width >= _MIN_WRAP_WIDTH and next_word.lstrip("\"'(")[:1].isupper()


def _expand_contraction(match: re.Match[str]) -> str:
    """spaCy splits a contraction only after a pronoun or an auxiliary."""
    host, clitic, next_word = match.groups("")
    if host.lower() in get_function_words():
        return match[0]
    is_elided_participle = clitic == "d" and is_known_word(f"{host}ed")  # as in verse's "lov'd"
    if is_elided_participle and "VERB" not in get_lemmas_by_class(next_word):
        return f"{host}ed"
    return f"{host} {_EXPANDED_CLITICS[clitic]}"
