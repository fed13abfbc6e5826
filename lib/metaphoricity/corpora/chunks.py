"""Stream a corpus from disk as small chunks, in any supported format, compression or archive."""

import bz2
import codecs
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path, PurePath
from typing import IO, NamedTuple

from metaphoricity.io.decoding import decode_text
from metaphoricity.io.formats import TRUNCATED_ARTICLE, detect_format
from metaphoricity.io.markup import XML_READERS
from metaphoricity.utils.errors import FormatError, InputError
from metaphoricity.utils.filesystem import is_hidden

Corpus = str | Path | Iterable[str | Path]

CHUNK_BYTES = 64_000
_MAX_CHUNK_BYTES = 900_000  # spaCy's limit is a million characters
_DECOMPRESSORS: dict[str, Callable] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_CORRUPTION_ERRORS = (
    OSError,
    EOFError,
    SyntaxError,
    RuntimeError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)
_LINE_END = re.compile(rb"\r\n|\r(?!\Z)")  # a final \r may have its \n in the next block
_XML_DECLARATION = re.compile(rb"\A<\?xml[^>]*>")
# The patterns after which a chunk may end, by format and in order of preference.
_BOUNDARY_PATTERNS = {
    "text": (rb"\n\s*\n", rb"[.!?]\s+(?=[A-Z])", rb"\s"),
    "bnc": (rb"\n\n",),
    "tei": (rb"\n\n", rb"[.!?]\s+(?=[A-Z])"),
    "wikipedia": (rb"</doc>\n", rb"\n"),
    "conllu": (rb"\n[ \t]*\n",),
    "vertical": (rb"</s>\n", rb"\n(?=<(?:s|text)\b)"),
}


class Chunk(NamedTuple):
    file: str  # for an archive's member, the archive's path followed by the member's
    format: str  # "counts", or a key of _BOUNDARY_PATTERNS
    content: str  # empty for a table of counts
    first_line: int = 1
    table_bytes: bytes = b""  # the whole undecoded file, for a table of counts


def read_chunks(files: list[Path], on_progress: Callable[[int], object] = lambda _: None) -> Iterator[Chunk]:
    """Yield at least one chunk for each file. `on_progress` receives each increment of the bytes read from disk."""
    for file in files:
        try:
            with file.open("rb") as stream:
                reported_bytes, chunk = 0, None
                for chunk in _read_stream(str(file), file.name.lower(), stream):
                    yield chunk
                    on_progress(max(0, stream.tell() - reported_bytes))
                    reported_bytes = max(reported_bytes, stream.tell())
                if chunk is None:  # an empty archive
                    yield Chunk(str(file), "text", "")
                on_progress(file.stat().st_size - reported_bytes)
        except OSError as error:
            raise InputError(f"{file}: cannot be read ({error.strerror}).") from error


def _read_stream(display_path: str, name: str, stream: IO[bytes]) -> Iterator[Chunk]:
    """Yield the chunks of `stream`, decompressing and unpacking it recursively as the suffixes of `name` require."""
    stem, suffix = PurePath(name).stem, PurePath(name).suffix
    try:
        if suffix in _DECOMPRESSORS:
            inner_name = f"{stem}.tar" if suffix == ".tgz" else stem
            yield from _read_stream(display_path, inner_name, _DECOMPRESSORS[suffix](stream))
        elif suffix in (".tar", ".zip"):
            for member_name, member_stream in _open_members(stream, suffix):
                if not is_hidden(member_name):
                    yield from _read_stream(f"{display_path}/{member_name}", member_name.lower(), member_stream)
        else:
            yield from _read_plain_file(display_path, suffix, stream)
    except FormatError as error:
        raise InputError(error.format_message(display_path)) from None
    except _CORRUPTION_ERRORS as error:
        raise InputError(f"{display_path}: cannot be read ({error}).") from error


def _open_members(stream: IO[bytes], suffix: str) -> Iterator[tuple[str, IO[bytes]]]:
    if suffix == ".zip":
        archive = zipfile.ZipFile(stream)
        yield from ((entry.filename, archive.open(entry)) for entry in archive.infolist() if not entry.is_dir())
        return
    with tarfile.open(fileobj=stream, mode="r|") as tar:
        yield from ((entry.name, member) for entry in tar if entry.isfile() and (member := tar.extractfile(entry)))


def _read_plain_file(display_path: str, suffix: str, stream: IO[bytes]) -> Iterator[Chunk]:
    first_block, later_blocks = _read_blocks(stream)
    file_format = detect_format(decode_text(_LINE_END.sub(b"\n", first_block)), suffix)
    blocks = chain([first_block], later_blocks)
    if file_format == "counts":
        yield Chunk(display_path, file_format, "", table_bytes=b"".join(blocks))
        return
    text_blocks = XML_READERS[file_format](blocks) if file_format in XML_READERS else blocks
    for first_line, content in _split_at_boundaries(text_blocks, file_format):
        yield Chunk(display_path, file_format, decode_text(content), first_line)


def _read_blocks(stream: IO[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Return the first block, without a byte order mark, and the later blocks.

    UTF-16 is transcoded to UTF-8, because the boundary patterns assume one byte for each ASCII character.
    """
    blocks: Iterator[bytes] = iter(lambda: stream.read(CHUNK_BYTES), b"")
    first_block = next(blocks, b"")
    if first_block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        blocks = codecs.iterencode(codecs.iterdecode(chain([first_block], blocks), "utf-16", "replace"), "utf-8")
        first_block = _XML_DECLARATION.sub(b"", next(blocks, b""))  # it declares the former encoding
    return first_block.removeprefix(codecs.BOM_UTF8), blocks


def _split_at_boundaries(blocks: Iterable[bytes], file_format: str) -> Iterator[tuple[int, bytes]]:
    """Yield each chunk's first line number and content."""
    # In a shorter chunk, one table or quotation could be mistaken for the file's format.
    min_chunk_bytes = CHUNK_BYTES // 2
    buffer, line_number = b"", 1
    for block in blocks:
        buffer += block
        if len(buffer) < 3 * min_chunk_bytes:
            continue
        buffer = _LINE_END.sub(b"\n", buffer)
        if boundary := _find_last_boundary(buffer, file_format, margin=min_chunk_bytes):
            yield line_number, buffer[:boundary]
            line_number += buffer.count(b"\n", 0, boundary)
            buffer = buffer[boundary:]
        if len(buffer) > (limit := _MAX_CHUNK_BYTES - 2 * CHUNK_BYTES):
            raise FormatError(line_number, f"a sentence or word exceeds {limit:,} bytes")
    buffer = _LINE_END.sub(b"\n", buffer)
    if file_format == "wikipedia" and not buffer.rstrip().endswith(b"</doc>"):
        raise FormatError(line_number + buffer.rstrip().count(b"\n"), TRUNCATED_ARTICLE)
    yield line_number, buffer


def _find_last_boundary(buffer: bytes, file_format: str, margin: int) -> int | None:
    """Return the offset of the last boundary of the preferred type that is `margin` bytes from both ends."""
    for pattern in _BOUNDARY_PATTERNS[file_format]:
        if matches := list(re.compile(pattern).finditer(buffer, margin, len(buffer) - margin)):
            return matches[-1].end()
    return None
