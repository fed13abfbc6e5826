"""The data directory, atomic writes, content hashes and file listing."""

import hashlib
import json
import os
import re
import shutil
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING

import pandas as pd
import platformdirs

from metaphoricity.utils.errors import InputError

if TYPE_CHECKING:
    import numpy as np
    from gensim.models import KeyedVectors

CHECKOUT = Path(__file__).resolve().parents[3]
_HIDDEN_NAME = re.compile(r"\.[^.].*|~\$.*|__MACOSX|Thumbs\.db|desktop\.ini")


def get_data_directory() -> Path:
    """Return the directory for downloads and the cache: METAPHORICITY_DATA, or the user's cache directory."""
    return Path(os.environ.get("METAPHORICITY_DATA") or platformdirs.user_cache_dir("metaphoricity")).expanduser()


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` if the block succeeds and is deleted otherwise."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def replace_directory(directory: Path) -> Iterator[Path]:
    """Yield an empty temporary directory, which replaces `directory` if the block succeeds.

    Its name is fixed, so that the next call cleans up after an interrupted one. Concurrent callers need a lock.
    """
    new_directory, old_directory = (directory.with_name(f".{directory.name}.{suffix}") for suffix in ("new", "old"))
    for stale_directory in (new_directory, old_directory):
        shutil.rmtree(stale_directory, ignore_errors=True)
    new_directory.mkdir(parents=True)
    yield new_directory
    if directory.exists():
        directory.rename(old_directory)
    new_directory.rename(directory)
    shutil.rmtree(old_directory, ignore_errors=True)


def write_text(path: Path, text: str) -> None:
    """Write `text` atomically, in UTF-8."""
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8")


def hash_file(path: Path) -> str:
    """Return the hexadecimal SHA-256 of the file's contents."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hash_values(*values: object) -> str:
    """Return a SHA-256 of JSON-serializable values, arrays, DataFrames, word vectors and the contents of `Path`s."""
    return hashlib.sha256(json.dumps(values, default=_to_serializable, sort_keys=True).encode()).hexdigest()


def list_files(paths: str | Path | Iterable[str | Path]) -> list[Path]:
    """Return the named files and the non-hidden files below the named directories, sorted and deduplicated.

    Raises `InputError` if a path is missing or unreadable, or if there are no files.
    """
    path_list = [paths] if isinstance(paths, str | Path) else paths
    files = [file for path in path_list for file in _expand_path(path)]
    if not files:
        raise InputError(f"{paths}: no files to read.")
    if invalid_files := [file for file in files if not file.is_file()]:
        raise InputError(f"{invalid_files[0]}: cannot be read (a broken link, or not a regular file).")
    first_path_by_target = {file.resolve(): file for file in reversed(files)}
    return sorted(first_path_by_target.values())


def is_hidden(name: str) -> bool:
    """Return whether any component of the path `name` is a dotfile, an Office lock file or system metadata."""
    return any(map(_HIDDEN_NAME.fullmatch, PurePath(name).parts))


def _to_serializable(value: Path | pd.DataFrame | KeyedVectors | np.ndarray | np.generic) -> object:
    if isinstance(value, Path):
        return hash_file(value)
    if isinstance(value, pd.DataFrame):
        categorical_dtypes = dict.fromkeys(value.select_dtypes("str"), "category")  # each string is then hashed once
        row_hashes = pd.util.hash_pandas_object(value.astype(categorical_dtypes)).to_numpy()
        content_hash = hashlib.sha256(row_hashes.tobytes()).hexdigest()
        return [list(map(str, value.columns)), list(map(str, value.dtypes)), content_hash]
    if hasattr(value, "index_to_key") and hasattr(value, "vectors"):  # avoids the slow import of KeyedVectors
        return [value.index_to_key, hashlib.sha256(value.vectors.tobytes()).hexdigest()]
    return value.tolist()


def _expand_path(raw_path: str | Path) -> list[Path]:
    """Return the file itself, or the non-hidden files below a directory."""

    def raise_input_error(error: OSError) -> None:
        raise InputError(f"{error.filename}: cannot be read ({error.strerror}).")

    path = Path(raw_path).expanduser()
    if not raw_path or not path.exists():
        raise InputError(f"{str(raw_path)[:200]!r}: no such file or directory.")
    if not path.is_dir():
        return [path]
    files = []
    for directory, subdirectories, names in os.walk(path, onerror=raise_input_error, followlinks=True):
        subdirectories[:] = [name for name in subdirectories if not is_hidden(name)]
        files += [Path(directory, name) for name in names if not is_hidden(name)]
    return files
