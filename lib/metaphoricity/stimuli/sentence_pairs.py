"""Convert stimuli that are stored as whole sentences, one or two per row, into items with a slot."""

import re
from collections.abc import Iterator, Mapping
from os.path import commonprefix
from typing import NamedTuple

import pandas as pd

from metaphoricity.io.tables import Table, normalize_heading
from metaphoricity.nlp.normalization import normalize_line
from metaphoricity.nlp.spans import LETTER, WORD, map_spaced_span, normalize_spacing, strip_target_marks
from metaphoricity.stimuli.marks import TargetRequest, read_target_requests
from metaphoricity.utils.errors import InputError

SIDES = ("metaphorical", "literal")
CONDITIONS = dict.fromkeys(["metaphorical", "metaphoric", "metaphor", "met", "m", "figurative"], "metaphorical")
CONDITIONS |= dict.fromkeys(["literal", "lit", "l"], "literal")
LONG_COLUMNS = ("item", "condition", "sentence")
NUMBERED_COLUMNS = ("sentence_1", "condition_1", "sentence_2", "condition_2")
OFFSET_COLUMNS = ("target_start", "sentence_start", "sentence_end")  # in characters, for each side
MAX_CANDIDATE_LENGTH = 1000  # characters
_CONSUMED_COLUMNS = "|".join(
    [*LONG_COLUMNS, *NUMBERED_COLUMNS, *SIDES, "id|(space_)?(before|after)|target(_(1|2|metaphorical|literal))?"]
)
_ITEM_COLUMNS = ("pair", "original", "human", "vote_share")
_TOKEN = re.compile(r"\w+(?:['-]\w+)*|\S")

# A slash between two members of one of these sets belongs to the text: he/she, and/or, 12/05/2024, 3/4.
_ALTERNATIVES = (
    "s|he|she|they", "i|we", "me|us", "my|our", "him|her|them", "his|hers?|theirs?", r"\w+sel(?:f|ves)",
    "and|or|either", "yes|no", r"\d+(?:st|nd|rd|th)?s?",
)  # fmt: skip
_LITERAL_SLASHES = "|".join(rf"\b(?:{words})(?:/(?:{words}))+\b" for words in _ALTERNATIVES)
_MIN_TEXTS_FOR_REGIONS = 4
_SLASH = re.compile(rf"{_LITERAL_SLASHES}|</|(?P<separator>/+)", re.IGNORECASE)
_REGION_SEPARATOR = re.compile(r"[|^]|(?<!\S)/|/(?!\S)")


class UnusableItemError(Exception):
    """An item is skipped. The message is the cause that is reported for its rows."""


class Sentence(NamedTuple):
    row_index: int
    condition: str
    text: str
    target: str  # the cell of a target column
    before: str
    after: str


class PairedItems(NamedTuple):
    items: pd.DataFrame
    item_ids: pd.Series  # for each row of the table, the id of its item, or ""
    causes: pd.Series  # for each row of the table, why it has no item, or ""


def pair_sentences(table: Table, condition_labels: Mapping[str, str]) -> PairedItems:
    """Make an item of each metaphorical sentence and its literal one. `condition_labels` maps labels to SIDES.

    A row that belongs to no usable item gets a cause. Raise InputError if no item is usable.
    """
    item_ids, causes = [""] * len(table.cells), [""] * len(table.cells)
    records, row_indices = [], []
    for item_id, sentences in _group_sentences(table):
        try:
            pair = _select_pair(item_id, sentences, condition_labels)
            records.append({"id": item_id} | _build_item(pair))
        except UnusableItemError as error:
            for sentence in sentences:
                causes[sentence.row_index] = str(error)
            continue
        row_indices.append([sentence.row_index for sentence in pair])
        for sentence in sentences:
            if sentence in pair:
                item_ids[sentence.row_index] = item_id
            else:
                causes[sentence.row_index] = f"its condition {sentence.condition!r} is neither metaphorical nor literal"
    if not records:
        raise InputError(f"{table.name}: no item can be used. Row {table.rows[0]}: {causes[0]}.")
    items = pd.DataFrame(records).assign(**_collect_other_columns(table, pd.DataFrame(row_indices, columns=SIDES)))
    return PairedItems(items, pd.Series(item_ids, dtype="str"), pd.Series(causes, dtype="str"))


def read_target_cells(table: Table, suffix: str) -> pd.Series:
    """Return the column `target_<suffix>`, with the column `target` as the default for its empty cells."""
    cells = table.read_text(f"target_{suffix}")
    return cells.where(cells != "", table.read_text("target"))


def _group_sentences(table: Table) -> Iterator[tuple[str, list[Sentence]]]:
    """Yield each item's id and sentences."""
    columns = set(table.cells)
    if set(LONG_COLUMNS) <= columns:
        sentences = _read_sentences(table, "sentence", table.read_text("condition"), "")
        item_ids = table.read_text("item")
        for item_id, row_indices in item_ids.groupby(item_ids, sort=False).indices.items():
            yield item_id, [sentences[index] for index in row_indices]
        return
    if set(NUMBERED_COLUMNS) <= columns:
        sides = [_read_sentences(table, f"sentence_{n}", table.read_text(f"condition_{n}"), n) for n in "12"]
    else:
        sides = [_read_sentences(table, side, side, side) for side in SIDES]
    yield from zip(_read_item_ids(table), map(list, zip(*sides, strict=True)), strict=True)


def _read_item_ids(table: Table) -> pd.Series:
    if "id" not in table.cells and "item" not in table.cells:
        return pd.Series(table.cells.index + 1).astype("str")
    item_ids = table.read_text("id" if "id" in table.cells else "item")
    table.raise_for_rows(item_ids.duplicated() & (item_ids != ""), None, "its id is that of an earlier row")
    return item_ids


def _read_sentences(table: Table, column: str, conditions: pd.Series | str, target_suffix: str) -> list[Sentence]:
    """Return a Sentence for each cell of `column`, without the separators of self-paced reading regions."""
    cells = pd.DataFrame(
        {
            "condition": conditions,
            "text": _strip_region_separators(_replace_region_slashes(table.read_text(column))),
            "target": read_target_cells(table, target_suffix),
            "before": _strip_region_separators(table.read_text("before")),
            "after": _strip_region_separators(table.read_text("after")),
        }
    )
    return list(map(Sentence._make, cells.itertuples()))


def _strip_region_separators(texts: pd.Series) -> pd.Series:
    return texts.map(lambda text: _REGION_SEPARATOR.sub(" ", text))


def _replace_region_slashes(texts: pd.Series) -> pd.Series:
    """If most `texts` have several slashes that may separate regions, replace those with bars.

    A few texts may have *teacher/tutor* by chance, so there some word must also stand between two slashes.
    """
    if len(texts) < _MIN_TEXTS_FOR_REGIONS and not texts.str.contains(r"/[^\s/]+/").any():
        return texts
    replaced = texts.map(lambda text: _SLASH.sub(lambda match: "|" if match["separator"] else match[0], text))
    separator_counts = replaced.str.count(r"\|") - texts.str.count(r"\|")
    return replaced if (separator_counts > 1).mean() > 0.5 else texts


def _select_pair(item_id: str, sentences: list[Sentence], condition_labels: Mapping[str, str]) -> list[Sentence]:
    """Return the metaphorical sentence and the literal one. A sentence of a third condition is ignored."""
    if not item_id:
        raise UnusableItemError("it names no item")
    pair = []
    for side in SIDES:
        matches = [
            sentence for sentence in sentences if condition_labels.get(normalize_heading(sentence.condition)) == side
        ]
        if len(matches) != 1:
            labels = ", ".join(repr(sentence.condition) for sentence in sentences[:4])
            count = len(matches) or "no"
            raise UnusableItemError(f"its item has {count} {side} sentences, among the conditions {labels}")
        pair += matches
    return pair


def _build_item(pair: list[Sentence]) -> dict[str, object]:
    requests = read_target_requests([sentence.text for sentence in pair], [sentence.target for sentence in pair])
    (first, first_columns), (second, second_columns) = map(_build_text, SIDES, pair, requests, strict=True)
    if WORD.findall(first.lower()) == WORD.findall(second.lower()):
        raise UnusableItemError(
            "the two sentences have the same words. If a column holds their contexts, give it for before"
        )
    return _split_at_difference([first, second]) | first_columns | second_columns


def _build_text(side: str, sentence: Sentence, request: TargetRequest) -> tuple[str, dict[str, object]]:
    """Return the normalized sentence within its context, and this side's target and offset columns."""
    parts = (sentence.before, sentence.text, sentence.after)
    before, stimulus, after = (normalize_line(strip_target_marks(part)) for part in parts)
    if not LETTER.search(stimulus):
        raise UnusableItemError(f"the {side} sentence has no word")
    text = f"{before} {stimulus} {after}".strip()
    start = len(before) + 1 if before else 0
    end = start + len(stimulus)
    columns: dict[str, object] = {
        f"target_{side}": normalize_spacing(request.words),
        f"target_start_{side}": None if request.start is None else map_spaced_span(text, start + request.start, end)[0],
    }
    if before or after:
        columns[f"sentence_start_{side}"], columns[f"sentence_end_{side}"] = map_spaced_span(text, start, end)
    return normalize_spacing(text), columns


def _split_at_difference(texts: list[str]) -> dict[str, object]:
    """Return the slot's columns. It runs from the first differing token to the last, and is widened if necessary.

    Each candidate must contain a word, and the text around the slot must be identical in both, including its spaces.
    """
    tokens = [list(_TOKEN.finditer(text)) for text in texts]
    prefix_length, suffix_length = _count_shared_tokens([[token[0] for token in side] for side in tokens])
    while True:
        lengths = (prefix_length, suffix_length)
        first, second = (_split_text(text, side, *lengths) for text, side in zip(texts, tokens, strict=True))
        (before, metaphorical, after), (other_before, literal, other_after) = first, second
        if max(len(metaphorical), len(literal)) > MAX_CANDIDATE_LENGTH:
            raise UnusableItemError(f"the two texts differ over more than {MAX_CANDIDATE_LENGTH:,} characters")
        if before != other_before:
            prefix_length -= 1
        elif after != other_after:
            suffix_length -= 1
        else:
            spaces = {"space_before": before.endswith(" "), "space_after": after.startswith(" ")}
            return {"before": before, "metaphorical": metaphorical, "literal": literal, "after": after, **spaces}


def _count_shared_tokens(tokens: list[list[str]]) -> tuple[int, int]:
    """Return the lengths of the longest common prefix and suffix that leave a word between them in both lists."""
    prefix_length = len(commonprefix(tokens))
    suffix_length = len(commonprefix([side[prefix_length:][::-1] for side in tokens]))
    while not all(LETTER.search("".join(side[prefix_length : len(side) - suffix_length])) for side in tokens):
        if prefix_length:
            prefix_length -= 1
        else:
            suffix_length -= 1
    return prefix_length, suffix_length


def _split_text(text: str, tokens: list[re.Match[str]], prefix_length: int, suffix_length: int) -> tuple[str, str, str]:
    start, end = tokens[prefix_length].start(), tokens[-1 - suffix_length].end()
    return text[:start], text[start:end], text[end:]


def _collect_other_columns(table: Table, row_indices: pd.DataFrame) -> dict[str, pd.Series]:
    """Return the user's other columns by item. `row_indices` has each item's table row for each side.

    A column that differs between an item's two rows, such as a rating, becomes one column for each side.
    """
    columns: dict[str, pd.Series] = {}
    names = table.raw_cells.columns[~table.raw_cells.columns.str.fullmatch(_CONSUMED_COLUMNS)]
    for name in sorted(names, key=_has_side_suffix):
        raw_first, raw_second = _split_by_side(table.raw_cells[name], row_indices)
        first, second = _split_by_side(table.cells[name], row_indices)
        is_consistent = ((first == second) | (first == "") | (second == "")).all()
        if _has_side_suffix(name) or (name in _ITEM_COLUMNS and is_consistent):  # either row may hold the value
            merged = raw_first.where(second == "" if name.endswith("_literal") else first != "", raw_second)
            if name in columns:  # `argument_literal` overrides the literal rows of `argument`
                merged = merged.astype(object).where(first + second != "", columns[name])
            columns[name] = merged
        elif first.equals(second):
            columns[name] = raw_first
        else:
            stem = "verb_own" if name == "verb" else name  # `verb_literal` is reserved for a corrected lemma
            columns |= {f"{stem}_metaphorical": raw_first, f"{stem}_literal": raw_second}
    return columns


def _split_by_side(column: pd.Series, row_indices: pd.DataFrame) -> list[pd.Series]:
    return [column.iloc[row_indices[side]].reset_index(drop=True) for side in SIDES]


def _has_side_suffix(name: str) -> bool:
    return name.endswith(("_metaphorical", "_literal"))
