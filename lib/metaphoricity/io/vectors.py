"""A user's word vectors."""

import codecs
import re
import warnings
from collections.abc import Container, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from metaphoricity.utils.errors import InputError, check_gensim

if TYPE_CHECKING:
    from gensim.models import KeyedVectors


def read_vectors(file: str | Path) -> KeyedVectors:
    """Read word2vec text or `.bin`, or Levy & Goldberg's text with no header; plain, `.gz` or `.bz2`."""
    check_gensim()
    from gensim import utils
    from gensim.models import KeyedVectors

    path = Path(file).expanduser().resolve()
    try:
        if re.search(r"\.bin(\.gz|\.bz2)?$", path.name, re.IGNORECASE):
            vectors = KeyedVectors.load_word2vec_format(path, binary=True, unicode_errors="replace")
        else:
            with utils.open(path, "rb") as lines:
                vectors_by_word = _parse_text_vectors(path, lines)
            vectors = KeyedVectors(len(next(iter(vectors_by_word.values()))))
            vectors.add_vectors(list(vectors_by_word), list(vectors_by_word.values()))
    except InputError:
        raise
    except (OSError, ValueError, EOFError, StopIteration) as error:
        raise InputError(f"{path}: not readable as word2vec or Levy & Goldberg vectors ({error}).") from error
    if not np.isfinite(vectors.vectors).all():
        raise InputError(f"{path}: a vector holds a value that is not a number.")
    return vectors


def _parse_text_vectors(path: Path, lines: Iterator[bytes]) -> dict[str, np.ndarray]:
    rows = ((number, fields) for number, line in enumerate(lines, 1) if (fields := line.split()))
    number, first_fields = next(rows)
    first_fields[0] = first_fields[0].removeprefix(codecs.BOM_UTF8)
    if len(first_fields) == 2 and all(map(bytes.isdigit, first_fields)):
        expected_count, dimension_count = map(int, first_fields)
        body: Iterator[tuple[int, list[bytes]]] = rows
    else:
        expected_count, dimension_count, body = None, len(first_fields) - 1, chain([(number, first_fields)], rows)

    vectors: dict[str, np.ndarray] = {}
    skipped = []
    for number, fields in body:
        word, vector = _parse_vector(fields, dimension_count, f"{path}, line {number}")
        if reason := _find_skip_reason(word, vectors):
            skipped.append(f"line {number} ({reason})")
        else:
            vectors[word] = vector
    if expected_count not in (None, count := len(vectors) + len(skipped)):
        raise InputError(
            f"{path}, line {number}: it ends after {count:,} vectors, and its header has {expected_count:,}."
        )
    if skipped:
        warnings.warn(f"{path}: skipped {len(skipped):,}, beginning with {', '.join(skipped[:5])}.", stacklevel=3)
    return vectors


def _parse_vector(fields: list[bytes], dimension_count: int, location: str) -> tuple[str, np.ndarray]:
    with suppress(ValueError):
        if word := b" ".join(fields[:-dimension_count]).decode(errors="replace"):
            return word, np.array(fields[-dimension_count:], "float32")
    raise InputError(f"{location}: not a word and {dimension_count} numbers.")


def _find_skip_reason(word: str, earlier_words: Container[str]) -> str | None:
    reasons = {
        "a repeated word": word in earlier_words,
        "a word with a space": " " in word,
        "not UTF-8": "\ufffd" in word,
    }
    return next(filter(reasons.get, reasons), None)
