"""A disk cache of function results, keyed by input, settings, source code and library versions."""

import functools
import inspect
import io
import json
import sqlite3
import zlib
from annotationlib import Format
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from typing import Any

import pandas as pd

from metaphoricity.utils.errors import Unavailable
from metaphoricity.utils.filesystem import get_data_directory, hash_values
from metaphoricity.utils.fingerprint import compute_fingerprint, is_source_modified
from metaphoricity.utils.progress import track_progress

_CORRUPTION_ERRORS = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_CREATE_TABLE = "CREATE TABLE IF NOT EXISTS entries (key TEXT PRIMARY KEY, value BLOB, crc INTEGER)"
_PARQUET_MAGIC = b"PAR1"


class Cache:
    """SQLite cache of a function's results, keyed by input, settings and source fingerprint.

    A value is a DataFrame or is JSON-serializable. A corrupt entry counts as a miss. The cache is bypassed once the
    function's source files are modified, because the fingerprint may then not describe the running code.
    """

    def __init__(self, compute: Callable[..., object], *settings: object) -> None:
        self._module = compute.__module__
        self._key_prefix = hash_values(compute_fingerprint(self._module), settings)
        name = f"{self._module.removeprefix('metaphoricity.')}.{compute.__name__.strip('_<>')}"
        self._file = get_data_directory() / "cache" / f"{name}.sqlite"

    def make_key(self, function_input: object) -> str:
        return hash_values(self._key_prefix, function_input)

    def get(self, keys: Sequence[str]) -> list[Any]:
        """Return the value for each key, or None for a miss."""

        def read_values(database: sqlite3.Connection) -> list[object]:
            rows = (database.execute("SELECT value, crc FROM entries WHERE key = ?", [key]).fetchone() for key in keys)
            return [_decode_value(*row) if row else None for row in rows]

        return self._run_transaction(read_values) or [None] * len(keys)

    def put(self, entries: Iterable[tuple[str, object]]) -> None:
        """Store (key, value) pairs in one transaction."""
        rows = []
        for key, value in entries:
            content = _encode_value(value)
            rows.append((key, content, zlib.crc32(content)))
        self._run_transaction(lambda database: database.executemany("REPLACE INTO entries VALUES (?, ?, ?)", rows))

    @contextmanager
    def lock_key(self, key: str) -> Iterator[None]:
        """Hold an interprocess lock, so that concurrent runs do not compute the same entry."""
        from filelock import FileLock

        with self._require_writable_directory():
            lock = FileLock(self._file.with_suffix(f".{key[:2]}.lock")).acquire()
        with lock:
            yield

    def _run_transaction[Result](self, operation: Callable[[sqlite3.Connection], Result]) -> Result | None:
        """Return the operation's result, or None if the cache is bypassed. A corrupt database is deleted."""
        if is_source_modified(self._module):
            return None
        with self._require_writable_directory():
            try:
                with closing(sqlite3.connect(self._file, timeout=120)) as database, database:
                    database.execute(_CREATE_TABLE)
                    return operation(database)
            except sqlite3.DatabaseError as error:
                # An error without a name comes from decoding a corrupt row in Python.
                if not getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_CORRUPTION_ERRORS):
                    raise
                self._file.unlink(missing_ok=True)
                return None

    @contextmanager
    def _require_writable_directory(self) -> Iterator[None]:
        try:
            self._file.parent.mkdir(parents=True, exist_ok=True)
            yield
        except (OSError, sqlite3.DatabaseError) as error:
            raise Unavailable(
                f"Cannot write to the cache in {self._file.parent} ({error}). "
                "Set METAPHORICITY_DATA to a writable directory."
            ) from error


def cached[**Arguments, Result](compute: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Decorate a function to cache its result by its arguments, which `hash_values` must accept."""
    signature = inspect.signature(compute, annotation_format=Format.FORWARDREF)  # allows TYPE_CHECKING imports

    @functools.wraps(compute)
    def compute_with_cache(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        bound_arguments = signature.bind(*args, **kwargs)
        bound_arguments.apply_defaults()
        cache = Cache(compute)
        key = cache.make_key(bound_arguments.arguments)
        with cache.lock_key(key):
            [value] = cache.get([key])
            if value is None:
                value = compute(*args, **kwargs)
                cache.put([(key, value)])
        return value

    return compute_with_cache


def map_with_cache[Result](
    compute: Callable[..., list[Result]], inputs: Sequence[object], *settings: object, label: str, chunk_size: int = 128
) -> list[Result]:
    """Return `compute(inputs, *settings)`, which has one result per input, computing only the cache misses.

    Results are stored every `chunk_size` inputs, so an interrupted run resumes. `label` names the progress bar.
    """
    cache = Cache(compute, *settings)
    keys = list(map(cache.make_key, inputs))
    inputs_by_key = dict(zip(keys, inputs, strict=True))
    results = dict(zip(keys, cache.get(keys), strict=True))
    missing_keys = [key for key, result in results.items() if result is None]
    # Inputs of similar length share a chunk, so batches need little padding.
    missing_keys.sort(key=lambda key: -len(str(inputs_by_key[key])))
    with track_progress(label, len(missing_keys)) as progress_bar:
        for chunk_keys in batched(missing_keys, chunk_size, strict=False):
            with cache.lock_key(cache.make_key(None)):
                results.update(zip(chunk_keys, cache.get(chunk_keys), strict=True))  # stored by a concurrent run
                if pending_keys := [key for key in chunk_keys if results[key] is None]:
                    new_results = compute([inputs_by_key[key] for key in pending_keys], *settings)
                    results.update(zip(pending_keys, new_results, strict=True))
                    cache.put(zip(pending_keys, new_results, strict=True))
            progress_bar.update(len(chunk_keys))
    return [results[key] for key in keys]


def _encode_value(value: object) -> bytes:
    return value.to_parquet() if isinstance(value, pd.DataFrame) else json.dumps(value).encode()


def _decode_value(content: object, crc: int) -> object:
    """Return None if `content` is corrupt."""
    if not isinstance(content, bytes) or zlib.crc32(content) != crc:
        return None
    return pd.read_parquet(io.BytesIO(content)) if content.startswith(_PARQUET_MAGIC) else json.loads(content)
