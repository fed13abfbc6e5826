"""Read and validate items in any layout, before any expensive computation."""

import re
import warnings
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd

from metaphoricity.io.tables import Source, Table, normalize_heading
from metaphoricity.nlp.normalization import normalize_line
from metaphoricity.nlp.spans import (
    LETTER,
    WORD,
    Span,
    fill_slot,
    find_differing_words,
    shift_spans,
    strip_target_marks,
)
from metaphoricity.stimuli.marks import normalize_target, read_target_requests
from metaphoricity.stimuli.ratings import add_standard_condition_columns
from metaphoricity.stimuli.sentence_pairs import (
    CONDITIONS,
    LONG_COLUMNS,
    MAX_CANDIDATE_LENGTH,
    NUMBERED_COLUMNS,
    SIDES,
    PairedItems,
    pair_sentences,
    read_target_cells,
)
from metaphoricity.utils.errors import InputError, check_choice

Columns = Mapping[str, str] | str | None

GOLDS = ("original", "human")
LEMMAS = ["verb_metaphorical", "verb_literal", "argument", "relation", "argument_literal", "relation_literal"]
CORRECTIONS = [*LEMMAS, "argument_metaphorical", "relation_metaphorical"]
TARGETS = [f"target_{side}" for side in SIDES]
MAX_ITEMS = 200_000
_MAX_TEXT_LENGTHS = {"before": 50_000, "after": 50_000} | dict.fromkeys(SIDES, MAX_CANDIDATE_LENGTH)
_SLOT_COLUMNS = ("id", "before", *SIDES)
_COLUMN_NAMES = [
    *_SLOT_COLUMNS, "after", "text", *LONG_COLUMNS, *NUMBERED_COLUMNS,
    "target", "target_1", "target_2", *TARGETS, "pair", *GOLDS, *CORRECTIONS,
]  # fmt: skip
# The headings of Mohammad, Shutova & Turney (2016).
_ALIASES = {
    f"{alias}{number}": f"{name}_{number}"
    for number in "12"
    for alias, name in {"sentencet": "sentence", "classt": "condition", "term": "target"}.items()
}
_RELATIONS = {"subject": "subject", "object": "object"}
_BOOLEANS = {"true": True, "false": False}
_LABELS: dict[str, Mapping[str, str | bool]] = {
    **dict.fromkeys(GOLDS, CONDITIONS),
    **dict.fromkeys(["relation", "relation_metaphorical", "relation_literal"], _RELATIONS),
    **dict.fromkeys(["space_before", "space_after"], _BOOLEANS),
}
_CANDIDATES = r"((?:</|[^\[\]/])*)(?<!<)/((?:</|[^\[\]/])*)"  # the slash of </b> is no separator


class Item(Protocol):
    """A row of `check_items(...).itertuples()`. It may also have `space_before` and `space_after`."""

    before: str
    metaphorical: str
    literal: str
    after: str


class FilledText(NamedTuple):
    text: str
    span: Span  # of the candidate
    differing: tuple[Span, ...]  # of the words that the other candidate lacks


def fill_candidates(item: Item) -> list[FilledText]:
    """Return the item's text with the metaphorical candidate in its slot, and then with the literal one."""
    spaces = [getattr(item, column, None) for column in ("space_before", "space_after")]
    candidates, texts = (item.metaphorical, item.literal), []
    for candidate, differing in zip(candidates, find_differing_words(*candidates), strict=True):
        text, start = fill_slot(item.before, candidate, item.after, *spaces)
        if not start and item.metaphorical[0].islower():  # under BPE, a word from mid-sentence has a leading space
            text, start = " " + text, 1
        texts.append(FilledText(text, (start, start + len(candidate)), shift_spans(differing, start)))
    return texts


def select_optional_columns(items: pd.DataFrame, columns: Sequence[str]) -> pd.DataFrame:
    """Return these text columns, with "" for a missing value or column."""
    return items.reindex(columns=columns).astype(object).fillna("")


def check_items(source: Source | Table, columns: Columns = None) -> pd.DataFrame:
    """Return validated items with normalized text, and warn of unusable rows. Unrecognized columns are unchanged."""
    table = source if isinstance(source, Table) else read_stimuli_table(source, columns)
    items, _, causes = read_stimuli(table, columns)
    if (unused := causes[causes != ""]).size:
        details = " ".join(f"Row {table.rows[index]}: {cause}." for index, cause in unused.items())
        warnings.warn(f"{table.name}: {len(unused):,} of the rows cannot be used. {details}", stacklevel=3)
    return items


def read_stimuli_table(source: Source, columns: Columns = None) -> Table:
    """Read a table in any layout of stimuli. `columns` maps our column names to the user's headings."""
    headings = _parse_column_mapping(columns)
    table = Table(source, SIDES, _ALIASES, otherwise=[["text"], LONG_COLUMNS, NUMBERED_COLUMNS], headings=headings)
    actual_headings = set(map(normalize_heading, table.get_original().columns))
    has_conditions = "condition" in table.cells or "condition_1" in table.cells
    for name, heading in headings.items():
        is_condition_label = name in SIDES and has_conditions
        if normalize_heading(heading) not in actual_headings and not is_condition_label:
            raise InputError(f"{table.name}: no column named {heading}, which `columns` maps to {name}.")
    return table


def read_stimuli(table: Table, columns: Columns = None) -> PairedItems:
    """Convert `table` to items. Whole sentences that make no item are skipped, but an invalid slot is an InputError."""
    if len(table.cells) > MAX_ITEMS:
        raise InputError(f"{table.name}: {len(table.cells):,} rows exceed the limit of {MAX_ITEMS:,}.")
    headings = _parse_column_mapping(columns)
    labels = CONDITIONS | {normalize_heading(heading): name for name, heading in headings.items() if name in SIDES}
    if _has_sentences_in_text_column(table):
        table = Table(table.raw_cells.set_axis(table.rows), LONG_COLUMNS, {"text": "sentence"}, name=table.name)
    if _has_slot_layout(table):
        items = _validate_items(table)
        item_ids, causes = items["id"], pd.Series("", items.index, dtype="str")
    else:
        items, item_ids, causes = pair_sentences(table, labels)
        first_rows = pd.Series(table.rows).groupby(item_ids).first()  # for error messages
        items = _validate_items(Table(items.set_axis(first_rows[items["id"]].to_numpy()), SIDES, name=table.name))
    return PairedItems(add_standard_condition_columns(items, labels), item_ids, causes)


def _parse_column_mapping(columns: Columns) -> dict[str, str]:
    """Return the user's heading by our name, from `{"item": "Set"}` or `"item=Set"`, in either direction."""
    pairs = _split_column_mapping(columns)
    are_keys_known = all(normalize_heading(key) in _COLUMN_NAMES for key, _ in pairs)
    if not are_keys_known and all(normalize_heading(value) in _COLUMN_NAMES for _, value in pairs):
        pairs = [pair[::-1] for pair in pairs]
    for name, _ in pairs:
        check_choice("column", normalize_heading(name), _COLUMN_NAMES)
    return {normalize_heading(name): heading.strip() for name, heading in pairs}


def _split_column_mapping(columns: Columns) -> list[list[str]]:
    if not isinstance(columns, str):
        return [[str(key), str(value)] for key, value in (columns or {}).items()]
    pairs = [part.split("=") for part in re.split("[,;]", columns) if part.strip()]
    if any(len(pair) != 2 for pair in pairs):
        raise InputError(f"`columns` must have the form 'item=Set, condition=Type', got {columns!r}.")
    return pairs


def _has_sentences_in_text_column(table: Table) -> bool:
    is_long_layout = {"item", "condition", "text"} <= set(table.cells) and "sentence" not in table.cells
    return is_long_layout and not table.read_text("text").map(_find_slots).any()


def _has_slot_layout(table: Table) -> bool:
    columns = set(table.cells)
    return "text" in columns or bool(columns & {"before", "after"} and columns & set(SIDES))


def _validate_items(table: Table) -> pd.DataFrame:
    """Return the items of a table in a slot layout."""
    items = table.raw_cells.copy()
    if set(SIDES) <= set(items) and {"before", "after"} & set(items):
        texts = {column: table.read_text(column) for column in _MAX_TEXT_LENGTHS}
    else:
        texts = _split_text_column(table)
        items = items.assign(**texts)
    if "id" in table.cells:
        table.raise_for_rows(table.read_text("id") == "", None, "the id is empty")
        table.raise_for_rows(table.read_text("id").duplicated(), None, "its id is that of an earlier row")
    else:
        items.insert(0, "id", [str(index + 1) for index in range(len(items))])
    for column, limit in _MAX_TEXT_LENGTHS.items():
        table.raise_for_rows(texts[column].str.len() > limit, None, f"{column} is longer than {limit:,} characters")
        items[column] = texts[column].map(strip_target_marks).map(normalize_line)
    _check_candidates(items, table)
    return items.assign(**_read_target_columns(table)).assign(**_read_optional_columns(table))


def _check_candidates(items: pd.DataFrame, table: Table) -> None:
    for side in SIDES:
        table.raise_for_rows(items[side].map(LETTER.search).isna(), None, f"the {side} candidate has no word")
    first_words, second_words = (items[side].str.lower().map(WORD.findall) for side in SIDES)
    table.raise_for_rows(first_words == second_words, None, "the two candidates are the same")


def _read_optional_columns(table: Table) -> dict[str, pd.Series]:
    columns = {}
    for name in table.cells:
        if name in _LABELS:
            columns[name] = table.read_labels(name, _LABELS[name])
        elif name in CORRECTIONS:
            columns[name] = table.read_text(name).str.lower()
        elif name == "pair":
            columns[name] = table.read_text(name).map(normalize_line)
        elif name == "vote_share":
            columns[name] = table.read_numbers(name, 0, 1, optional=True)
        elif re.fullmatch("sentence_(start|end)_(metaphorical|literal)", name):
            columns[name] = table.read_numbers(name, 0, optional=True)
    return columns


def _read_target_columns(table: Table) -> dict[str, pd.Series]:
    """Return `target_<side>` and `target_start_<side>`, from the target columns and the marks, if they are in use."""
    requests = pd.DataFrame(index=table.cells.index)
    for side in SIDES:
        requests[f"target_{side}"] = read_target_cells(table, side).map(normalize_target)
        start = f"target_start_{side}"
        requests[start] = table.read_numbers(start, 0, optional=True) if start in table.cells else np.nan
    rows, cells = requests.to_numpy().tolist(), requests[TARGETS].to_numpy()
    for index, texts in _find_marked_texts(table):
        rows[index] = list(chain(*read_target_requests(texts, cells[index])))
    requests = pd.DataFrame(rows, columns=requests.columns).astype(requests.dtypes)
    return {
        name: requests[name] for name in requests if name in table.cells or requests[name].replace("", None).count()
    }


def _find_marked_texts(table: Table) -> Iterator[tuple[int, list[str]]]:
    """Yield the index of each row that has a mark, and its marked text with each candidate."""
    has_parts = set(SIDES) <= set(table.cells)
    cells = pd.DataFrame({name: table.read_text(name) for name in (_MAX_TEXT_LENGTHS if has_parts else ["text"])})
    may_have_mark = cells.apply(lambda column: column.str.contains("[<*_]")).any(axis=1)
    for row in cells[may_have_mark].itertuples():
        if has_parts:
            texts = [fill_slot(row.before, getattr(row, side), row.after)[0] for side in SIDES]
        else:
            slots = _find_slots(row.text)[:1]
            texts = [row.text.replace(slot[0], candidate.strip(), 1) for slot in slots for candidate in slot.groups()]
        if list(map(strip_target_marks, texts)) != texts:
            yield row.Index, texts


def _split_text_column(table: Table) -> dict[str, pd.Series]:
    """Return the slot columns of a `text` column, in which each cell must have one `[metaphorical / literal]`."""
    if conflicts := sorted(set(_MAX_TEXT_LENGTHS).intersection(table.cells)):
        alternative = ", ".join(_SLOT_COLUMNS)
        raise InputError(f"{table.name}: give either text, or {alternative}. It has text and {conflicts[0]}.")
    texts = table.read_text("text").str.replace("|", " ").map(strip_target_marks).map(normalize_line)
    slots = texts.map(_find_slots)
    table.raise_for_rows(slots.map(len) == 0, "text", "has no slot. Write it as [metaphorical / literal], with words")
    advice = "Put the real one in double brackets, as in [[grasp / understand]]"
    table.raise_for_rows(slots.map(len) > 1, "text", f"has more than one slot. {advice}")
    columns = ["before", *SIDES, "after", "space_before", "space_after"]
    return dict(pd.DataFrame([_split_at_slot(slot) for [slot] in slots], columns=columns).items())


def _find_slots(text: str) -> list[re.Match[str]]:
    """Return the slots in double brackets, or else those in single ones. A date such as [12/05] is no slot."""
    slots = list(re.finditer(rf"\[\[{_CANDIDATES}\]\]", text)) or re.finditer(rf"\[{_CANDIDATES}\]", text)
    return [slot for slot in slots if LETTER.search(slot[0])]


def _split_at_slot(slot: re.Match[str]) -> tuple[str, str, str, str, bool, bool]:
    """Return the slot columns. An affix outside the brackets, as in `mis[read / understood]`, joins both candidates."""
    before, after = slot.string[: slot.start()], slot.string[slot.end() :]
    reversed_prefix, suffix = (re.split(r"[^\w-]|--", text, maxsplit=1)[0] for text in (before[::-1], after))
    prefix = reversed_prefix[::-1]
    before, after = before.removesuffix(prefix), after.removeprefix(suffix)
    metaphorical, literal = (prefix + candidate.strip() + suffix for candidate in slot.groups())
    return before, metaphorical, literal, after, before.endswith(" "), after.startswith(" ")
