"""The text of one document: plain text, Word, PDF, HTML, subtitles or TEI."""

import io
import logging
import re
import warnings
import zipfile
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from metaphoricity.io.decoding import check_expanded_size, decode_text
from metaphoricity.io.formats import UnsupportedFormatError, check_prose, detect_format
from metaphoricity.io.markup import XML_READERS
from metaphoricity.nlp.normalization import BLOCK_TAGS
from metaphoricity.utils.errors import InputError

if TYPE_CHECKING:
    from lxml.html import HtmlElement

MAX_FILE_MEGABYTES = 500  # a Word file or PDF may hold pictures
MAX_EXPANDED_MEGABYTES = 100
MAX_PAGE_COUNT = 10_000

_WINDOW_SIZE = 64_000  # characters that are tested for prose at a time
_SUBTITLE_SUFFIXES = (".srt", ".vtt", ".ass", ".ssa")
_SUBTITLE_START = re.compile(r"\s*(?:WEBVTT|\[Script Info\]|\d+\s*\n[\d:]+[,.]\d+ *-->)")
_HTML_START = re.compile(r"(?is)\s*(?:<\?xml[^>]*>\s*)?(?:<!--.*?-->\s*)?<(?:!doctype html|html|head|body)\b")
_NON_CONTENT_ELEMENTS = (
    "//head | //script | //style | //noscript | //template | //svg | //nav | //button | //select | //*[@hidden]"
    " | //*[@role='navigation'] | //footer | //aside | //header[not(ancestor::article or ancestor::main or .//h1)]"
    " | //sup[.//a] | //li//a[starts-with(@href, '#footnote-ref') or starts-with(@href, '#endnote-ref')]"
)
_HTML_BLOCKS = BLOCK_TAGS | {"article", "section", "header", "figcaption", "caption", "hr", "ul", "ol", "address"}
_PAGE_NUMBER = re.compile(r"(?i)\W*(?:page )?\d+(?: ?(?:of|/) ?\d+)?\W*")


def read_document(file: Path) -> str:
    """Return the text of `file`, with "\\n" for each line ending.

    Raise `InputError`, whose message is the cause alone, if it is damaged, encrypted, scanned or of another format.
    """
    try:
        return re.sub(r"\r\n?", "\n", _extract_text(file))
    except InputError:
        raise
    except UnsupportedFormatError as error:
        raise InputError(f"it is {error.format_name}, not plain text, Word, PDF, HTML, subtitles or TEI") from None
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror or error})") from error
    except Exception as error:  # each parsing library has its own exception types
        raise InputError(f"it is damaged ({' '.join(str(error).split())[:200]})") from error


def _extract_text(file: Path) -> str:
    suffix, megabytes = file.suffix.lower(), file.stat().st_size / 2**20
    if suffix in (".doc", ".rtf", ".odt", ".pages", ".epub"):
        raise InputError(f"{suffix} files are not read. Save it as .docx")
    limit = MAX_FILE_MEGABYTES if suffix in (".docx", ".pdf") else MAX_EXPANDED_MEGABYTES
    if megabytes > limit:
        raise InputError(f"it has {megabytes:,.0f} MB, over the limit of {limit} MB")
    content = file.read_bytes()
    if suffix == ".docx":
        return _read_word(content)
    if suffix == ".pdf" or content.startswith(b"%PDF"):
        return _read_pdf(content, file.name)
    return _read_text_format(content, suffix)


def _read_text_format(content: bytes, suffix: str) -> str:
    prefix = decode_text(content[:_WINDOW_SIZE]).replace("\r\n", "\n")
    if suffix in (".html", ".htm", ".xhtml") or _HTML_START.match(prefix):
        return _read_html(decode_text(content))
    if suffix in _SUBTITLE_SUFFIXES or _SUBTITLE_START.match(prefix):
        return _read_subtitles(decode_text(content))
    return _read_plain_text_or_xml(content, prefix, suffix)


def _read_plain_text_or_xml(content: bytes, prefix: str, suffix: str) -> str:
    # The normalizer removes stray tags from a text file, even one at its start.
    format_name = detect_format(prefix if suffix == ".xml" else re.sub(r"\A\s*<(?:div|span|h\d|br|p )", "", prefix), "")
    if format_name in XML_READERS:
        return b"".join(XML_READERS[format_name](iter([content]))).decode()
    if format_name != "text":
        raise InputError("it is a table or an annotated corpus")
    text = decode_text(content)
    for start in range(0, max(1, len(text) - _WINDOW_SIZE // 2), _WINDOW_SIZE):
        check_prose(text[start : start + _WINDOW_SIZE], allowed_formats=["markup", "a list of words"])
    return text


def _read_word(content: bytes) -> str:
    """Include tables, text boxes and notes, and accept tracked changes."""
    import mammoth

    if content.startswith(b"\xd0\xcf\x11\xe0"):  # the container of both
        raise InputError("it is encrypted, or in the older .doc format. Save it as .docx without a password")
    try:
        check_expanded_size(content, MAX_EXPANDED_MEGABYTES)
    except zipfile.BadZipFile:
        raise InputError("it is damaged (not a zip archive, as every .docx file is)") from None
    return _read_html(mammoth.convert_to_html(io.BytesIO(content), convert_image=lambda _: []).value)


def _read_html(markup: str) -> str:
    """Return the paragraphs of the page's <main> element, or of its body less navigation and scripts."""
    import lxml.html

    parser = lxml.html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    page = lxml.html.document_fromstring(f"{markup}<p>".encode(), parser)  # lxml rejects an empty page
    for element in page.xpath(_NON_CONTENT_ELEMENTS):
        element.drop_tree()
    root = next(page.iter("main"), page)
    _insert_separators(root)
    paragraphs = (
        "\n".join(" ".join(line.split()) for line in block.split("\u2028")).strip()
        for block in root.text_content().split("\u2029")
    )
    return "\n\n".join(filter(None, paragraphs))


def _insert_separators(root: HtmlElement) -> None:
    """Mark blocks with Unicode's paragraph separator, and <br> with its line separator."""
    for element in root.iter("pre"):
        element.text = re.sub(r"\n\s*\n", "\u2029", element.text or "")
    for element in root.iter(*_HTML_BLOCKS):
        element.text, element.tail = f"\u2029{element.text or ''}", f"\u2029{element.tail or ''}"
    for element in root.iter("br"):
        element.tail = f"\u2028{element.tail or ''}"


def _read_subtitles(text: str) -> str:
    """Join the cues, since a sentence often spans several. Automatic captions repeat each line in the next cue."""
    import pysubs2

    lines: list[str] = []
    previous_end = None
    for cue in pysubs2.SSAFile.from_string(text.replace("\r\n", "\n")).get_text_events():
        cue_lines = [line.strip() for line in re.sub(r"<[^<>]*>", "", cue.plaintext).splitlines() if line.strip()]
        is_repeat = cue.start == previous_end and cue_lines[:1] == lines[-1:]
        lines += cue_lines[1:] if is_repeat else cue_lines
        previous_end = cue.end
    # A line that opens with a dash or a name is another speaker's.
    return "".join(("\n" if re.match(r"-|>>|[\w .]+:", line) else " ") + line for line in lines).strip()


def _extract_pdf_pages(content: bytes) -> list[str]:
    import pypdfium2

    try:
        document = pypdfium2.PdfDocument(content)
    except pypdfium2.PdfiumError as error:
        if "password" in str(error):
            raise InputError("it is encrypted. Save a copy without a password") from None
        raise
    with document:
        if len(document) > MAX_PAGE_COUNT:
            raise InputError(f"it has {len(document):,} pages, over the limit of {MAX_PAGE_COUNT:,}")
        _check_pdf_expansion(content)
        return [page.get_textpage().get_text_range().replace("\ufffe", "-\n").strip() for page in document]


def _read_pdf(content: bytes, name: str) -> str:
    pages = _extract_pdf_pages(content)
    if not any(pages):
        raise InputError("it has no text layer, so it is probably scanned. Run OCR on it")
    if empty_pages := [str(number) for number, page in enumerate(pages, 1) if not page]:
        warnings.warn(f"{name}: these pages are blank or scanned: {', '.join(empty_pages)}.", stacklevel=2)
    return "\n".join(_remove_running_heads([page.splitlines() for page in pages if page]))


def _check_pdf_expansion(content: bytes) -> None:
    """PDFium has no limit on decompression, and pypdf has one for each stream."""
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.ERROR)
    size = 0
    with suppress(pypdf.errors.PdfReadError, pypdf.errors.DependencyError):  # PDFium reads more files than pypdf
        try:
            for page in pypdf.PdfReader(io.BytesIO(content)).pages:
                stream = page.get_contents()
                size += 0 if stream is None else len(stream.get_data())
                if size > MAX_EXPANDED_MEGABYTES * 2**20:
                    raise pypdf.errors.LimitReachedError
        except pypdf.errors.LimitReachedError:
            raise InputError(f"its pages expand past the limit of {MAX_EXPANDED_MEGABYTES} MB") from None


def _remove_running_heads(pages: list[list[str]]) -> list[str]:
    """Return all lines but page numbers, and those that recur at the top or bottom of over a third of the pages."""

    def mask_numbers(line: str) -> str:
        return re.sub(r"\d+", "0", line.strip())

    counts = Counter(line for page in pages for line in set(map(mask_numbers, page[:2] + page[-2:])))
    running_heads = {line for line, count in counts.items() if count > max(1, len(pages) / 3)}

    def is_running_head(page: list[str], index: int) -> bool:
        is_at_edge = index < 2 or index >= len(page) - 2
        return is_at_edge and (mask_numbers(page[index]) in running_heads or bool(_PAGE_NUMBER.fullmatch(page[index])))

    return [line for page in pages for index, line in enumerate(page) if not is_running_head(page, index)]
