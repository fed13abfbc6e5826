"""A text that records its edits, so that a span of the edited text maps back to the source text."""

import re
from collections.abc import Callable
from os.path import commonprefix
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

type Replacement = str | Callable[[re.Match[str]], str]


class Exclusion(NamedTuple):
    """A span of the source text that is not running English text, such as a URL."""

    reason: str
    start: int
    end: int


class AlignedText:
    """`text` is the current state of a source text, and `exclusions` lists what `exclude` removed from it."""

    def __init__(self, source: str) -> None:
        self.text = source
        self.exclusions: list[Exclusion] = []
        self._edit_tables: list[np.ndarray] = []  # one per substitution: new start, new end, old start, old end

    def substitute(self, pattern: re.Pattern[str], replacement: Replacement) -> None:
        """Apply `pattern.sub`. A replacement of equal length is aligned with its match character by character."""
        edits, shift = [(-1, -1, -1, -1)], 0  # the sentinel maps the offsets before the first edit to themselves

        def replace(match: re.Match[str]) -> str:
            nonlocal shift
            new = replacement if isinstance(replacement, str) else replacement(match)
            if length_change := len(new) - len(match[0]):
                start = match.start() + len(commonprefix([new, match[0]]))
                edits.append((start + shift, match.end() + shift + length_change, start, match.end()))
                shift += length_change
            return new

        self.text = pattern.sub(replace, self.text)
        if len(edits) > 1:
            self._edit_tables.append(np.array(edits))

    def exclude(self, reason: str, pattern: re.Pattern[str], replacement: Replacement) -> None:
        """Apply `substitute`, and record each match that it changes as an `Exclusion`."""
        matches = pattern.finditer(self.text)
        spans = [match.span() for match in matches if isinstance(replacement, str) or replacement(match) != match[0]]
        if spans:
            starts, ends = self.map_to_source(*np.array(spans).T)
            self.exclusions += [Exclusion(reason, *span) for span in zip(starts.tolist(), ends.tolist(), strict=True)]
            self.substitute(pattern, replacement)

    def map_to_source(self, starts: ArrayLike, ends: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Return the source offsets of the spans of `text` that run from `starts` to `ends`."""
        starts, ends = np.asarray(starts, int), np.asarray(ends, int)
        for edits in reversed(self._edit_tables):
            _, new_ends, old_starts, old_ends = edits[np.searchsorted(edits[:, 0], starts, "right") - 1].T
            starts = np.where(starts < new_ends, old_starts, old_ends + starts - new_ends)
            _, new_ends, _, old_ends = edits[np.searchsorted(edits[:, 0], ends, "left") - 1].T
            ends = old_ends + np.maximum(0, ends - new_ends)
        return starts, ends
