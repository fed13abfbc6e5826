"""The running text of XML corpora, with an empty line after each paragraph."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from metaphoricity.nlp.dictionary import is_known_word

if TYPE_CHECKING:
    from lxml.etree import _Element as Element


# Characters from Unicode's private use area, which represent markup while the text is assembled.
_PARAGRAPH_END, _JOIN, _BREAK, _TOKEN_BOUNDARY, _GAP = "\ue000", "\ue001", "\ue002", "\ue003", "\ue004"

_BLOCKS = ("p", "ab", "lg", "div", "u", "sp", "item", "cell", "s", "opener", "closer")
_MILESTONES = ("lb", "cb", "pb", "gb", "milestone")
_EDITORIAL = ("front", "back", "note", "fw", "figure", "desc", "head", "trailer", "speaker", "bibl", "index", "label")
_NON_VERBAL = ("stage", "pause", "vocal", "kinesic", "incident", "shift", "space")
_REPLACEMENTS = dict.fromkeys(_EDITORIAL, _BREAK) | dict.fromkeys(_NON_VERBAL, " ") | {"del": "", "gap": _GAP}
_SUPERSEDED = ("sic", "orig", "abbr", "del", "rdg", "rdgGrp", "note")

_NOTE_MARK = re.compile(r"\s*[\[(]?(?:\d{1,3}|[a-z]|[*†‡§]+)[\])]?\s*")
_JOINED_BREAK = re.compile(rf"-?[\s{_BREAK}]*{_JOIN}[\s{_BREAK}]*")
_BREAK_BETWEEN_LETTERS = re.compile(rf"\b([^\W\d_]+){_BREAK}+(?=([^\W\d_]+))")
_ADJACENT_TOKENS = re.compile(rf"(?<=[\w.,;:!?)\]”]){_TOKEN_BOUNDARY}+(?=[\w(\[“{_GAP}])")
_WORD_WITH_GAP = re.compile(rf"(?<!\w)\w*(?:{_GAP}\w*)+")


def _iterate_elements(blocks: Iterator[bytes], tag: str) -> Iterator[Element]:
    """Parse incrementally. Internal entities are expanded, and an external one is a syntax error."""
    from lxml import etree

    parser = etree.XMLPullParser(tag=tag, resolve_entities="internal", remove_comments=True, remove_pis=True)
    for block in blocks:
        parser.feed(block)
        for _, element in parser.read_events():
            yield element
            element.clear(keep_tail=True)
    parser.close()


def _read_bnc_sentences(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """The BNC has no parse, so each sentence becomes a paragraph of plain text."""
    for sentence in _iterate_elements(blocks, "s"):
        # A word keeps its trailing space, except before a gap or a pause.
        parts = sentence.iter("w", "c", "gap", "pause", "unclear", "vocal")
        yield "".join(part.text or " " for part in parts).encode() + b"\n\n"


def _read_tei_paragraphs(blocks: Iterator[bytes]) -> Iterator[bytes]:
    """Yield the paragraphs of each <text> as edited."""
    for element in _iterate_elements(blocks, "{*}text"):
        paragraphs = _resolve_markers(_render_element(element)).split(_PARAGRAPH_END)
        yield from (f"{paragraph.strip()}\n\n".encode() for paragraph in paragraphs if paragraph.strip())


def _get_local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def _render_element(element: Element) -> str:
    """Return the element's running text, with a marker character for each boundary."""
    name = _get_local_name(element)
    if name in _REPLACEMENTS:
        return _REPLACEMENTS[name]
    if name in _MILESTONES:
        return {"no": _JOIN, "yes": "\n"}.get(element.get("break", ""), _BREAK)
    if name in ("choice", "app", "subst", "rdgGrp"):
        variants = sorted(element, key=lambda variant: _get_local_name(variant) in _SUPERSEDED)
        return _render_element(variants[0]) if variants else ""
    text = (element.text or "") + "".join(_render_element(child) + (child.tail or "") for child in element)
    return _mark_boundaries(element, text)


def _mark_boundaries(element: Element, text: str) -> str:
    name = _get_local_name(element)
    is_superscript = name == "hi" and "sup" in element.get("rend", element.get("rendition", "")).lower()
    if (name == "ref" or is_superscript) and _NOTE_MARK.fullmatch(text):
        return _BREAK
    if name == "w":
        return _TOKEN_BOUNDARY + text.replace(_TOKEN_BOUNDARY, "") + _TOKEN_BOUNDARY
    if name == "l":
        return text + "\n"
    return _PARAGRAPH_END + text + _PARAGRAPH_END if name in _BLOCKS else text


def _resolve_markers(text: str) -> str:
    """Replace all markers but `_PARAGRAPH_END`. A newline is kept, because a hyphen before it may split a word."""
    text = _BREAK_BETWEEN_LETTERS.sub(_join_if_one_word, _JOINED_BREAK.sub("", text))
    text = re.sub(rf"{_BREAK}+(?=[.,;:!?])", "", text).replace(_BREAK, "\n")
    text = _ADJACENT_TOKENS.sub(" ", text)
    text = _WORD_WITH_GAP.sub(" ... ", text) if _GAP in text else text
    return re.sub(r"\s+", lambda spaces: "\n" if "\n" in spaces[0] else " ", text.replace(_TOKEN_BOUNDARY, ""))


def _join_if_one_word(match: re.Match[str]) -> str:
    """Without a `break` attribute, the dictionary decides whether a break with no space beside it splits a word."""
    left, right = match.groups()
    return left if is_known_word(left + right) and not (is_known_word(left) and is_known_word(right)) else match[0]


XML_READERS = {"bnc": _read_bnc_sentences, "tei": _read_tei_paragraphs}
