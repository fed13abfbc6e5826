"""Find the sentences of a corpus that contain given verb contexts, without parsing it again."""

import functools
import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from metaphoricity.corpora.chunks import Chunk, read_chunks
from metaphoricity.corpora.counting import VerbRow
from metaphoricity.nlp.spelling import get_forms_in_any_spelling, guess_other_spellings
from metaphoricity.utils.progress import track_progress

_WORD = re.compile(r"\w+")
_SENTENCE_END = r"""(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[DMS][rst]\.)(?<!Mrs\.)["'’”)]*\s+(?=["'‘“(]*[A-Z])"""
_PROSE_BOUNDARY = re.compile(rf"{_SENTENCE_END}|\n\s*\n")
_WIKIPEDIA_BOUNDARY = re.compile(rf"{_SENTENCE_END}|\n")
_ARTICLE_TAGS = ("<doc ", "</doc>")


class ConcordanceLine(NamedTuple):
    file: str
    start: int  # the sentence's character offset in the file's running text
    verb: str
    subject: str
    object: str
    sentence: str
    preceding_sentences: list[str]  # those of the same article and chunk


def find_concordance_lines(
    paths: list[Path], select_contexts: Callable[[Chunk], list[VerbRow]]
) -> Iterator[ConcordanceLine]:
    """Yield the sentences that contain a form of every word of a context.

    `select_contexts` returns the contexts to search a chunk for, each with its maximum number of lines. Matching is
    lexical, so a parse of the sentence may assign other roles to the words.
    """
    file, offset = "", 0
    with track_progress("concordance", sum(path.stat().st_size for path in paths), unit="B") as bar:
        for chunk in read_chunks(paths, bar.update):
            if chunk.file != file:
                file, offset = chunk.file, 0
            yield from _search_chunk(chunk, offset, select_contexts(chunk))
            offset += len(chunk.content)


def _search_chunk(chunk: Chunk, offset: int, contexts: list[VerbRow]) -> Iterator[ConcordanceLine]:
    starts, sentences = _split_sentences(chunk)
    sentence_words = [set(_WORD.findall(sentence.lower())) for sentence in sentences]
    chunk_words = set().union(*sentence_words)
    for verb, subject, object_, max_line_count in contexts:
        form_sets = _get_context_search_forms(verb, subject, object_)
        if not _has_all_words(chunk_words, form_sets):
            continue
        verb_indices = [index for index, words in enumerate(sentence_words) if not words.isdisjoint(form_sets[0])]
        matching_indices = [index for index in verb_indices if _has_all_words(sentence_words[index], form_sets)]
        for index in matching_indices[:max_line_count]:
            preceding = _get_preceding_sentences(sentences, index)
            start = offset + starts[index]
            yield ConcordanceLine(chunk.file, start, verb, subject, object_, sentences[index], preceding)


def _split_sentences(chunk: Chunk) -> tuple[list[int], list[str]]:
    """Return the sentences' offsets in the chunk, and their texts."""
    boundary = _WIKIPEDIA_BOUNDARY if chunk.format == "wikipedia" else _PROSE_BOUNDARY
    starts = [0, *(match.end() for match in boundary.finditer(chunk.content))]
    return starts, [chunk.content[start:end].strip() for start, end in pairwise([*starts, len(chunk.content)])]


def _has_all_words(words: set[str], form_sets: list[set[str]]) -> bool:
    return not any(map(words.isdisjoint, form_sets))


def _get_preceding_sentences(sentences: list[str], index: int) -> list[str]:
    first_index = index
    while first_index > 0 and not sentences[first_index - 1].startswith(_ARTICLE_TAGS):
        first_index -= 1
    return list(filter(None, sentences[first_index:index]))


def _get_context_search_forms(verb: str, subject: str, object_: str) -> list[set[str]]:
    """Return a set of forms for each word of the context, the verb's first."""
    head, *particles = verb.split()
    other_words = filter(None, (subject, object_, *particles))
    return [get_verb_search_forms(head), *map(get_noun_search_forms, other_words)]


@functools.cache
def get_verb_search_forms(verb: str) -> set[str]:
    """Return the verb's forms in any spelling. A hyphenated form is reduced to its last part."""
    return {form.rpartition("-")[2] for form in get_forms_in_any_spelling(verb)}


@functools.cache
def get_noun_search_forms(noun: str) -> set[str]:
    """Return the noun's singular and plural in any spelling. A hyphenated form is reduced to its last part."""
    from lemminflect import getAllInflections

    spellings = {noun, *guess_other_spellings(noun)}
    plurals = {*(f"{spelling}s" for spelling in spellings), *getAllInflections(noun, "NOUN").get("NNS", ())}
    return {_WORD.findall(form)[-1] for form in spellings | plurals}
