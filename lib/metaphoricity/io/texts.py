"""A user's texts, from files, a directory, a table or a frame, with their metadata."""

import re
import warnings
from collections import Counter
from collections.abc import Hashable, Iterable
from pathlib import Path

import pandas as pd

from metaphoricity.io.documents import read_document
from metaphoricity.io.spreadsheets import convert_numeric_columns
from metaphoricity.io.tables import Table, normalize_heading
from metaphoricity.utils.errors import InputError
from metaphoricity.utils.filesystem import list_files

type Texts = str | Path | pd.DataFrame | pd.Series | Iterable[str | Path]
type _Skipped = dict[str, str]  # the cause, by id

MAX_CHARACTERS = 30_000_000
MAX_TEXTS = 200_000
_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods")
_FILE_NAME = re.compile(r"[^\n]{1,200}\.(?:txt|md|docx?|pdf|html?|xml|srt|vtt|[ct]sv|xlsx)|\S{1,200}/")
_MAX_LISTED_COUNT = 20  # of skipped texts, in a message


def read_texts(source: Texts, text_column: str = "text") -> pd.DataFrame:
    """Read texts with their metadata.

    Parameters
    ----------
    source : str, Path, list of them, DataFrame or Series
        A document (plain text, Word, PDF, HTML, subtitles or TEI), a directory of documents, or a table (CSV, TSV or
        Excel) with a text in each row. A string is a path.
    text_column : str
        The heading of a table's texts, in any letter case.

    Returns
    -------
    DataFrame
        `id`, `text` and every other column of a table. `id` is a file's path below its directory, a table's `id`
        column or row number, or a frame's `id` column or index. Subdirectories give a `group` column.
        A text that is empty or unreadable has no row: a warning names it, and `attrs["skipped"]` has its cause by id.

    Raises
    ------
    InputError
        If no text can be read, a table's header is ambiguous, an id is repeated, or the input exceeds 200,000 texts
        or 30 million characters.
    """
    if isinstance(source, pd.Series):
        texts, skipped = _read_frame(source.to_frame("text"), "text")
    elif isinstance(source, pd.DataFrame):
        texts, skipped = _read_frame(source, text_column)
    elif isinstance(source, str | Path) and Path(source).suffix.lower() in _TABLE_SUFFIXES:
        texts, skipped = _read_table(source, text_column)
    else:
        texts, skipped = _read_documents([source] if isinstance(source, str | Path) else _check_elements(source))
    _check_size(len(texts), texts["text"].str.len().sum())
    _report_skipped(skipped, len(texts))
    texts = texts.reset_index(drop=True)
    texts.attrs = {"skipped": skipped} if skipped else {}
    return texts


def collect_texts(source: Texts) -> dict[Hashable, str]:
    """Return the texts by id, as `read_texts` does, except that a string is a text and its position is its id."""
    if isinstance(source, pd.DataFrame | pd.Series | Path):
        return dict(read_texts(source)[["id", "text"]].itertuples(index=False))
    elements = [source] if isinstance(source, str) else _check_elements(source)
    texts: dict[Hashable, str] = {index: text for index, text in enumerate(elements) if isinstance(text, str)}
    if paths := [path for path in elements if isinstance(path, Path)]:
        texts |= dict(read_texts(paths)[["id", "text"]].itertuples(index=False))
    _check_size(len(texts), sum(map(len, texts.values())))
    if file_name := next(filter(_FILE_NAME.fullmatch, texts.values()), None):
        warnings.warn(f"A string is a text. To read a file or directory, pass Path({file_name!r}).", stacklevel=3)
    return texts


def _check_elements(source: object) -> list[str | Path]:
    if isinstance(source, dict | bytes) or not isinstance(source, Iterable):
        raise InputError(f"Texts must be a string, a Path, a list of them or a frame, got {type(source).__name__}.")
    elements = list(source)
    for index, element in enumerate(elements):
        if not isinstance(element, str | Path):
            raise InputError(f"Text {index} must be a string or a Path, got {element!r:.60}.")
    return elements


def _check_size(text_count: int, character_count: int) -> None:
    if text_count > MAX_TEXTS or character_count > MAX_CHARACTERS:
        raise InputError(f"The limit for one call is {MAX_TEXTS:,} texts and {MAX_CHARACTERS:,} characters.")


def _report_skipped(skipped: _Skipped, text_count: int) -> None:
    if not skipped:
        return
    causes = " ".join(f"{text_id}: {cause}." for text_id, cause in list(skipped.items())[:_MAX_LISTED_COUNT])
    if len(skipped) > _MAX_LISTED_COUNT:
        causes += f" And {len(skipped) - _MAX_LISTED_COUNT:,} more."
    if not text_count:
        raise InputError(f"No text can be read. {causes}")
    warnings.warn(f"Skipped {len(skipped):,} of {len(skipped) + text_count:,} texts. {causes}", stacklevel=3)


def _read_documents(paths: list[str | Path]) -> tuple[pd.DataFrame, _Skipped]:
    names: dict[Path, str] = {}
    for path in paths:
        root = Path(path).expanduser()
        names |= {file: file.name if file == root else file.relative_to(root).as_posix() for file in list_files(path)}
    _check_size(len(names), 0)
    name_counts = Counter(names.values())
    rows, skipped, character_count = [], {}, 0
    for file, name in names.items():
        text_id = name if name_counts[name] == 1 else str(file)
        try:
            text = _read_nonempty_document(file)
        except InputError as cause:
            skipped[text_id] = str(cause)
        else:
            _check_size(0, character_count := character_count + len(text))
            rows.append((text_id, text, name.partition("/")[0] if "/" in name else None))
    texts = pd.DataFrame(rows, columns=["id", "text", "group"], dtype="str")
    return texts if texts["group"].count() else texts.drop(columns="group"), skipped


def _read_nonempty_document(file: Path) -> str:
    if file.suffix.lower() in _TABLE_SUFFIXES:
        raise InputError("it is a table, which is read only when it is named on its own")
    if not (text := read_document(file)).strip():
        raise InputError("it is empty")
    return text


def _read_table(file: str | Path, text_column: str) -> tuple[pd.DataFrame, _Skipped]:
    heading = normalize_heading(text_column)
    table = Table(file, [heading])
    contents = table.read_text(heading)
    has_ids = "id" in table.cells
    ids = table.raw_cells["id"] if has_ids else pd.Series(table.cells.index + 1).astype("str")
    is_filled = contents != ""
    if has_ids:
        table.raise_for_rows(
            is_filled & ((ids == "") | ids.where(is_filled).duplicated()), "id", "is empty or repeated"
        )
    labels = pd.Series([f"row {row}" for row in table.rows]) + (" (id " + ids + ")" if has_ids else "")
    skipped = dict.fromkeys([*labels[~is_filled], *(f"row {row}" for row in table.na_rows)], "it is empty")

    # NA is a missing value among numbers, and among names it may be North America.
    numbers = convert_numeric_columns(table.cells).select_dtypes("number").dropna(axis=1, how="all")
    metadata = table.raw_cells.replace("", None).assign(**numbers).set_axis(table.get_original().columns, axis=1)
    metadata = metadata.loc[:, ~table.cells.columns.isin(["id", heading])]
    return _assemble_texts(ids, contents, metadata)[is_filled], skipped


def _read_frame(frame: pd.DataFrame, text_column: str) -> tuple[pd.DataFrame, _Skipped]:
    headings = frame.columns.map(lambda name: normalize_heading(str(name)))
    is_text, is_id = headings == normalize_heading(text_column), headings == "id"
    if is_text.sum() != 1 or is_id.sum() > 1:
        raise InputError(f"The frame needs one column named {text_column} and at most one id, got {list(frame)}.")
    ids = pd.Series(frame.loc[:, is_id].iloc[:, 0].array if is_id.any() else frame.index.to_flat_index())
    if (is_invalid := ids.duplicated() | ids.isna()).any():
        advice = "Make the ids unique" if is_id.any() else "Call reset_index(drop=True) first"
        raise InputError(
            f"Each text needs its own id, but {ids[is_invalid].tolist()[0]!r} is missing or repeated. {advice}."
        )
    frame = frame.reset_index(drop=True)
    contents = frame.loc[:, is_text].iloc[:, 0].astype("str").fillna("")
    is_filled = contents.str.strip() != ""
    texts = _assemble_texts(ids, contents, frame.loc[:, ~(is_text | is_id)])
    return texts[is_filled], dict.fromkeys(map(str, ids[~is_filled]), "it is empty")


def _assemble_texts(ids: pd.Series, contents: pd.Series, metadata: pd.DataFrame) -> pd.DataFrame:
    """Metadata keeps its headings, but for the letter case of `group`, and a second `text` becomes `text_own`."""
    renamed = {"group": "group", "text": "text_own"}
    metadata = metadata.rename(columns=lambda heading: renamed.get(str(heading).lower(), heading))
    return pd.concat([ids.rename("id"), contents.rename("text"), metadata], axis=1)
