"""Detect a file's format from its first characters, and detect text that is not prose."""

import re
from collections.abc import Collection
from typing import NamedTuple

from metaphoricity.nlp.normalization import MARKUP_TAG
from metaphoricity.utils.errors import FormatError

TRUNCATED_ARTICLE = "the article has no closing </doc>, so the file is truncated"

_CORPUS_FORMATS = "plain text, TEI, a Wikipedia extract, CoNLL-U, BNC XML, ukWaC, PukWaC or a table of counts"
_COUNTS_HEADER = "".join(
    rf"(?=(?:.*[\t;,|])?[^\w\n]*{name}[^\w\n]*(?:[\t;,|]|$))" for name in ("verb", "subject", "object", "count")
)
_CORPUS_SIGNATURES = {
    "bnc": r"\A\s*(?:<[?!][^>]*>\s*)*<bncDoc\b",
    "tei": r"\A\s*(?:<[?!](?:--[\s\S]*?--|[^>\[]*(?:\[[^\]]*\]\s*)?)>\s*)*<(?:\w+:)?(?:TEI|teiCorpus)\b",
    "wikipedia": r"\A\s*<doc id=.*\btitle=.*>$",
    "conllu": r"\A(?:#.*\n|[ \t]*\n)*\d[\d.-]*(?:\t[^\t\n]*){9}\t*$",
    "vertical": r"^<(?:s|text)\b.*>\s*\n[^\t\n]+\t[^\t\n]+\t",
    "counts": rf"(?i)\A(?:.*\n){{0,50}}?(?=.{{0,500}}$){_COUNTS_HEADER}",
}
_OTHER_SIGNATURES = {
    "binary data": r"\0|\A%PDF|\A\{\\rtf",
    # Prose may stand between <doc> lines, and a title may have kept a tag or two.
    "markup": rf"\A\s*(?:<[?!]|(?!<doc id=.*>$|<(?i:[bipu]|em|strong)>){MARKUP_TAG.pattern}"
    rf"|@\w+\{{|(?:%.*\n\s*)*\\[a-z]+[{{\[])",
    "JSON": r"""\A\s*(?:[\[\s]*\{\s*["'][^\n]*?["']\s*:|[\[\s]*\[\s*"[^\n]*"\s*(?:,|\]\s*\Z))""",
    "subtitles or a coded transcript": r"\A\s*(?:WEBVTT|\[Script Info\]|@UTF8|@Begin|File type = )",
}
_PART_OF_SPEECH = r"NN[PS12]{0,2}|V[BHV][BDGINPZ0]?|DT|AT0|JJ|PRP|NOUN|VERB|DET|PUNCT|PRON|_|nns?|vb[dgnz]?|jj"


class _NonProseRule(NamedTuple):
    """Prose may have a few matches of `pattern`, but not both `min_count` and `min_share` of its characters."""

    format_name: str
    pattern: str
    min_count: int
    min_share: float


_NON_PROSE_RULES = [
    _NonProseRule("binary data", r"[\0\x1b]", 1, 0),
    _NonProseRule("markup", rf"(?!</?doc\b){MARKUP_TAG.pattern}", 6, 0.1),
    _NonProseRule("JSON", r'^[ \t{\[]*"\w+": ?["\d\[{].*', 2, 0.5),
    _NonProseRule(
        "subtitles or a coded transcript", r"^\[?[\d:]+:\d\d[.,]\d+(?: *-->|,\d|\]).*|^\{\d+\}\{\d+\}", 1, 0.1
    ),
    _NonProseRule("subtitles or a coded transcript", r"^[*%]\w{3}:\t.*", 2, 0.3),
    # A tab after a speaker's name, a number or a bullet only indents.
    _NonProseRule("columns", r"^[^\t\n]*[^\s:.)•*–—-] *\t+ *\S.*|^.*\t\S.*\t\S.*|^ *\|.*\| *$", 2, 0.7),
    _NonProseRule("columns", r"""^(?:"[^"\n]*"|[^\s,;|"]+)[,;|](?!\d{3}\b|"(?:\s|$))[^\s'’”\-—].*""", 2, 0.7),
    _NonProseRule("a list of words", r"^ *(?:\d+ +)?\S+(?: +-?[\d.]+)* *$", 8, 0.8),
    _NonProseRule("tagged text", r"(?<!\S)(?!https?:)[^\s/_|<]+[/_|][^\s/]\S*", 3, 0.6),
    _NonProseRule("tagged text", rf"(?<![^\s(\[<_/])(?:{_PART_OF_SPEECH})(?![^\s)\]>])", 3, 0.05),
    _NonProseRule("code or markup", r"(?<!\S)\S*?(?:[={}\\]|\[\[|\]\]|\w\([\w\"'-]{2})\S*", 4, 0.3),
]


class UnsupportedFormatError(FormatError):
    """The text that `match` lies in is in the format `format_name`, which is no corpus format."""

    def __init__(self, format_name: str, match: re.Match[str]) -> None:
        line = match.string.count("\n", 0, match.end() - len(match[0].lstrip())) + 1
        advice = "Save it as one of these, or move it out of the corpus"
        super().__init__(line, f"this is {format_name}, not {_CORPUS_FORMATS}. {advice}")
        self.format_name = format_name


def detect_format(prefix: str, suffix: str) -> str:
    """Return a key of `_CORPUS_SIGNATURES` or "text", for a file that begins with `prefix` and is named `*suffix`.

    A "text" has yet to pass `check_prose`. Any other format raises `UnsupportedFormatError`.
    """
    if suffix in (".csv", ".xlsx") and prefix.strip():
        return "counts"
    for format_name, signature in _CORPUS_SIGNATURES.items():
        if re.search(signature, prefix, re.MULTILINE):
            return format_name
    for format_name, signature in _OTHER_SIGNATURES.items():
        if match := re.search(signature, prefix, re.MULTILINE):
            raise UnsupportedFormatError(format_name, match)
    return "counts" if suffix == ".tsv" and prefix.strip() else "text"


def check_prose(text: str, allowed_formats: Collection[str] = ()) -> None:
    """Raise `UnsupportedFormatError` if `text` is mostly tags, columns or the like, except for `allowed_formats`."""
    character_count = _count_non_whitespace(text)
    for rule in _NON_PROSE_RULES:
        matches = [] if rule.format_name in allowed_formats else list(re.finditer(rule.pattern, text, re.MULTILINE))
        matched_count = sum(_count_non_whitespace(match[0]) for match in matches)
        if len(matches) >= rule.min_count and matched_count >= rule.min_share * character_count:
            raise UnsupportedFormatError(rule.format_name, matches[0])


def _count_non_whitespace(text: str) -> int:
    return sum(map(len, text.split()))
