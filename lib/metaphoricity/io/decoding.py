"""From a file's bytes to text, and the limit on what a compressed file expands to."""

import codecs
import io
import zipfile

import ftfy

from metaphoricity.utils.errors import InputError

_ENCODING_FIXES_ONLY = ftfy.TextFixerConfig(
    unescape_html=False,
    remove_terminal_escapes=False,
    fix_latin_ligatures=False,
    fix_character_width=False,
    uncurl_quotes=False,
    fix_line_breaks=False,
    remove_control_chars=False,
    normalization=None,
    explain=False,
)


def decode_text(content: bytes) -> str:
    """Decode UTF-8, UTF-16, Windows-1252 or a mixture. Truncated UTF-16 raises `UnicodeDecodeError`."""
    return ftfy.fix_text(ftfy.guess_bytes(content.removeprefix(codecs.BOM_UTF8))[0], _ENCODING_FIXES_ONLY)


def check_expanded_size(content: bytes, max_megabytes: int) -> None:
    """Raise `InputError` if the parts of an Office file, less its media, expand to over `max_megabytes`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        size = sum(part.file_size for part in archive.infolist() if "/media/" not in part.filename)
    if size > max_megabytes * 2**20:
        raise InputError(f"it expands to {size / 2**20:,.0f} MB, over the limit of {max_megabytes} MB")
