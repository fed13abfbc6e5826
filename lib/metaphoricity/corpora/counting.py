"""Count a corpus's contexts in shards, on all cores or on a Dask cluster, and cache each chunk's counts."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack
from itertools import chain, islice
from typing import NamedTuple

import pandas as pd

from metaphoricity.corpora.annotated import read_conllu, read_vertical
from metaphoricity.corpora.chunks import CHUNK_BYTES, Chunk, Corpus, read_chunks
from metaphoricity.io import formats
from metaphoricity.io.word_tables import CONTEXT_COLUMNS, read_counts, sum_counts
from metaphoricity.nlp.dictionary import check_english
from metaphoricity.nlp.normalization import split_paragraphs
from metaphoricity.nlp.pipeline import load_pipeline
from metaphoricity.nlp.roles import extract_noun_contexts, extract_verb_contexts
from metaphoricity.nlp.trees import Word, parse_texts
from metaphoricity.utils.cache import Cache
from metaphoricity.utils.errors import FormatError, InputError, Unavailable
from metaphoricity.utils.filesystem import list_files
from metaphoricity.utils.progress import track_progress

_CONLLU_FORM = re.compile(r"^(?:\d+\t([^\t\n]*))?.*", re.MULTILINE)
_VERTICAL_FORM = re.compile(r"^([^<\t\n]*).*", re.MULTILINE)
_ARTICLE_TITLE = re.compile(r"^<doc id=.*>\n.*", re.MULTILINE)
_UNCLOSED_ARTICLE = re.compile(r"\S(?<!</doc>)\s*<doc id=.*title=")
_WIKI_LINK = re.compile(r"\[\[(?:[^][|\n]*\|)?([^][|\n]*)\]\]")
_MAX_VOCABULARY_SIZE = 600_000  # spaCy's string store only grows, so a worker reloads the pipeline above this size
_MAX_BUFFERED_ROW_COUNT = 100_000
_CHUNK_OVERHEAD_BYTES = 1000  # the fixed cost of a call to spaCy, as an equivalent length of text
_MIN_PARALLEL_SHARD_COUNT = 4  # fewer shards are counted faster than local workers start

type VerbRow = tuple[str, str, str, int]  # verb, subject, object, count
type Shard = list[tuple[str, Chunk]]  # chunks with their cache keys
type ShardCounts = list[tuple[str, ChunkCounts]]  # counts with their cache keys


class ChunkCounts(NamedTuple):
    verb_rows: list[VerbRow]
    noun_contexts: str  # a line for each occurrence: the noun, a tab and its dependency context


def verb_contexts(corpus: Corpus, *, pronouns: bool = False, scheduler: str | None = None) -> pd.DataFrame:
    """Count each verb's subjects and objects in a corpus.

    Counts are cached by chunk, so an interrupted call resumes, and only new or changed text is parsed.

    Parameters
    ----------
    corpus : str, Path or iterable of these
        Files, directories or archives of plain text, TEI, Wikipedia extracts, CoNLL-U, BNC XML, ukWaC, PukWaC or
        tables of counts.
    pronouns : bool, default False
        Whether pronouns count as subjects and objects.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers need this package but not the files. By default, all local
        cores are used.

    Returns
    -------
    pandas.DataFrame
        A row for each distinct context: `verb`, `subject`, `object` and `count`. An absent argument is "".

    Raises
    ------
    InputError
        If a file is missing, malformed or not English, or if no file yields a context.
    Unavailable
        If spaCy's English model is missing, or `scheduler` is set and Dask is missing or cannot connect.

    Warns
    -----
    UserWarning
        If some files yield no context.
    """
    accumulator, nonempty_keys = _CountAccumulator(), set()

    def add_counts(key: str, counts: ChunkCounts) -> None:
        accumulator.add_rows(counts.verb_rows)
        if counts.verb_rows:
            nonempty_keys.add(key)

    keys_by_file = _count_chunks(corpus, pronouns, scheduler, add_counts)
    if empty_files := [file for file, keys in keys_by_file.items() if keys.isdisjoint(nonempty_keys)]:
        message = f"No verb with a noun for its subject or object was found in {', '.join(empty_files)}."
        if not nonempty_keys:
            raise InputError(message)
        warnings.warn(message, stacklevel=2)
    return accumulator.to_frame()


def resolve_counts(corpus: Corpus | pd.DataFrame) -> pd.DataFrame:
    """Return verb, subject, object and count: validated if `corpus` is a frame, else counted from its files."""
    counts = read_counts(corpus) if isinstance(corpus, pd.DataFrame) else verb_contexts(corpus)
    if counts.empty:
        raise InputError("The corpus has no verb with a noun as its subject or object.")
    return counts


def count_noun_contexts(corpus: Corpus) -> pd.DataFrame:
    """Return noun, context and count. The parse is shared with `verb_contexts`, through the cache."""
    totals = Counter[str]()
    _count_chunks(corpus, False, None, lambda _, counts: totals.update(counts.noun_contexts.splitlines()))
    nouns = pd.Series((line.partition("\t")[0] for line in totals), dtype="category")
    contexts = pd.Series((line.partition("\t")[2] for line in totals), dtype="category")
    table = pd.DataFrame({"noun": nouns, "context": contexts, "count": list(totals.values())})
    return table.sort_values(["noun", "context"], ignore_index=True)


def count_chunk_verbs(chunk: Chunk) -> list[VerbRow]:
    """Return one chunk's verb contexts without pronouns, from the cache that `verb_contexts` also uses."""
    cache = Cache(count_shard, False)
    key = _make_cache_key(cache, chunk)
    [counts] = cache.get([key])
    if counts is None:
        [(_, counts)] = count_shard([(key, chunk)], False)
        cache.put([(key, counts)])
    return ChunkCounts(*counts).verb_rows


def _make_cache_key(cache: Cache, chunk: Chunk) -> str:
    return cache.make_key([chunk.format, chunk.content])


def _count_chunks(
    corpus: Corpus, pronouns: bool, scheduler: str | None, on_counts: Callable[[str, ChunkCounts], None]
) -> dict[str, set[str]]:
    """Call `on_counts` with each chunk's cache key and counts, in no fixed order. Return the keys by file."""
    paths, cache = list_files(corpus), Cache(count_shard, pronouns)
    keys_by_file: dict[str, set[str]] = {}
    with track_progress("corpus", sum(path.stat().st_size for path in paths), unit="B") as bar:

        def iterate_uncached_chunks() -> Iterator[tuple[str, Chunk]]:
            for chunk in read_chunks(paths, bar.update):
                key = chunk.file if chunk.format == "counts" else _make_cache_key(cache, chunk)
                keys_by_file.setdefault(chunk.file, set()).add(key)
                if chunk.format == "counts":
                    on_counts(key, ChunkCounts(read_counts(chunk.file, chunk.table_bytes).to_numpy().tolist(), ""))
                elif (cached_counts := cache.get([key])[0]) is None:
                    yield key, chunk
                else:
                    on_counts(key, ChunkCounts(*cached_counts))

        for shard_counts in _count_shards(_group_into_shards(iterate_uncached_chunks()), pronouns, scheduler):
            cache.put(shard_counts)
            for key, counts in shard_counts:
                on_counts(key, counts)
    return keys_by_file


class _CountAccumulator:
    """A running sum of rows, compacted so that its memory is proportional to the number of distinct contexts."""

    def __init__(self) -> None:
        self._rows: list[VerbRow] = []
        self._frames: list[pd.DataFrame] = []

    def add_rows(self, rows: list[VerbRow]) -> None:
        self._rows += rows
        if len(self._rows) > _MAX_BUFFERED_ROW_COUNT:
            self._flush_rows()
            if sum(map(len, self._frames)) > 2 * len(self._frames[0]):
                self._frames = [sum_counts(pd.concat(self._frames))]

    def to_frame(self) -> pd.DataFrame:
        self._flush_rows()
        return sum_counts(pd.concat(self._frames))

    def _flush_rows(self) -> None:
        dtypes = dict.fromkeys(CONTEXT_COLUMNS, "str") | {"count": "int64"}
        self._frames.append(pd.DataFrame(self._rows, columns=list(dtypes)).astype(dtypes))
        self._rows = []


def _group_into_shards(keyed_chunks: Iterable[tuple[str, Chunk]]) -> Iterator[Shard]:
    shard, shard_size = [], 0
    for key, chunk in keyed_chunks:
        shard.append((key, chunk))
        shard_size += len(chunk.content) + _CHUNK_OVERHEAD_BYTES
        if shard_size >= CHUNK_BYTES:
            yield shard
            shard, shard_size = [], 0
    if shard:
        yield shard


def _count_shards(shards: Iterator[Shard], pronouns: bool, scheduler: str | None) -> Iterator[ShardCounts]:
    first_shards = list(islice(shards, _MIN_PARALLEL_SHARD_COUNT))
    if not first_shards or (len(first_shards) < _MIN_PARALLEL_SHARD_COUNT and not scheduler):
        yield from (count_shard(shard, pronouns) for shard in first_shards)
        return
    with ExitStack() as stack:
        executor, worker_count = _connect_to_cluster(scheduler, stack) if scheduler else _start_local_workers(stack)
        pending: set[Future[ShardCounts]] = set()
        for shard in chain(first_shards, shards):
            pending.add(executor.submit(count_shard, shard, pronouns))
            if len(pending) >= 2 * worker_count:  # backpressure: reading is faster than parsing
                finished, pending = wait(pending, return_when=FIRST_COMPLETED)
                yield from (future.result() for future in finished)
        yield from (future.result() for future in pending)


def _start_local_workers(stack: ExitStack) -> tuple[Executor, int]:
    """Return a process pool, which `stack` shuts down, and its worker count."""
    from joblib.externals import loky

    thread_limits = dict.fromkeys(["OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"], "1")
    # The idle timeout ends workers whose parent was killed.
    pool = loky.ProcessPoolExecutor(timeout=60, env=thread_limits, initializer=_block_torch_import)
    return stack.enter_context(pool), loky.cpu_count()


def _connect_to_cluster(scheduler: str, stack: ExitStack) -> tuple[Executor, int]:
    """Return a Dask executor, whose client `stack` closes, and the number of workers to keep busy."""
    try:
        from distributed import Client

        client = stack.enter_context(Client(scheduler, timeout=15, set_as_default=False))
    except ImportError as error:
        raise Unavailable("`scheduler` requires Dask. Run: python -m pip install distributed") from error
    except (OSError, ValueError) as error:
        raise Unavailable(f"Cannot connect to Dask at scheduler={scheduler!r}: {error}.") from error
    return client.get_executor(pure=False), max(8, sum(client.nthreads().values()))


def _block_torch_import() -> None:
    """Keep spaCy from importing torch, which is slow to load and which its small model does not use."""
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]


def count_shard(shard: Shard, pronouns: bool) -> ShardCounts:
    """Parse and count each chunk. This is a worker's task, and the function that the cache is named after."""
    shard_counts = [(key, _count_chunk(chunk, pronouns)) for key, chunk in shard]
    is_pipeline_loaded = load_pipeline.cache_info().currsize > 0
    if is_pipeline_loaded and len(load_pipeline().vocab.strings) > _MAX_VOCABULARY_SIZE:
        load_pipeline.cache_clear()
    return shard_counts


def _count_chunk(chunk: Chunk, pronouns: bool) -> ChunkCounts:
    verb_counts, noun_lines = Counter[tuple[str, str, str]](), list[str]()
    try:
        for tree in _parse_chunk(chunk):
            verb_counts.update(extract_verb_contexts(tree, pronouns))
            noun_lines += map("\t".join, extract_noun_contexts(tree))
    except FormatError as error:
        raise InputError(error.format_message(chunk.file, chunk.first_line)) from None
    return ChunkCounts([(*context, count) for context, count in verb_counts.items()], "\n".join(noun_lines))


def _parse_chunk(chunk: Chunk) -> Iterator[list[Word]]:
    text = chunk.content.replace("\ufeff", "")  # concatenated files keep their byte order marks
    if chunk.format == "conllu":
        check_english(_CONLLU_FORM.sub(r"\1", text))
        return read_conllu(text)
    if chunk.format == "vertical":
        check_english(_VERTICAL_FORM.sub(r"\1", text))
        return read_vertical(text)
    return parse_texts(extract_paragraphs(chunk.format, text))


def extract_paragraphs(file_format: str, text: str) -> list[str]:
    """Return the paragraphs of a chunk whose format has no parse: text, tei, bnc or wikipedia."""
    if file_format == "bnc":
        return text.split("\n\n")
    if file_format == "wikipedia":
        if unclosed := _UNCLOSED_ARTICLE.search(text):
            raise FormatError(text.count("\n", 0, unclosed.start()) + 1, formats.TRUNCATED_ARTICLE)
        return split_paragraphs(_WIKI_LINK.sub(r"\1", _ARTICLE_TITLE.sub("\n", text)), by_line=True)
    if file_format == "text":
        formats.check_prose(text)
    return split_paragraphs(text)
