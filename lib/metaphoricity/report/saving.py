"""Name a run's output directory, create it atomically without overwriting a result, and link to its files."""

import filecmp
import html
import os
import re
import shutil
import tempfile
import unicodedata
import uuid
from datetime import datetime
from itertools import count
from pathlib import Path
from urllib.parse import quote

from IPython.display import HTML, display

from metaphoricity.utils.errors import InputError

LAB_DIRECTORY_VARIABLE = "METAPHORICITY_LAB"  # set by `make lab` to JupyterLab's root directory
_MAX_INPUT_NAME_LENGTH = 40


def check_writable(directory: Path) -> None:
    """Raise `InputError` unless a file can be written in `directory`, or in its nearest existing ancestor."""
    existing_path = next(path for path in (directory, *directory.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryFile(dir=existing_path, buffering=0) as probe:
            probe.write(bytes(4096))
    except OSError as error:
        raise InputError(f"Cannot write to results_folder={str(directory)!r}: {error.strerror}.") from error


def format_directory_name(notebook: str, input_path: Path | None, start_time: datetime, results_hash: str) -> str:
    """Return a name such as `30_your_stimuli-my_items-20270110-1432-1a2b3c4d`."""
    input_name = _sanitize_input_name(input_path) if input_path else ""
    return "-".join(filter(None, [notebook, input_name, f"{start_time:%Y%m%d-%H%M}", results_hash[:8]]))


def _sanitize_input_name(path: Path) -> str:
    """Return the truncated name of a directory or stem of a file, with only letters, digits, "_" and "-"."""
    path = path.expanduser()
    name = path.resolve().name if path.is_dir() else path.stem
    safe_name = re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", name))
    return safe_name[:_MAX_INPUT_NAME_LENGTH].strip("_-")


def save_directory(source: Path, destination: Path) -> Path:
    """Copy `source` atomically, and return the copy.

    The copy is the first of `destination`, `destination`-2 and so on that is unused or already has the same files.
    """
    staging_directory = destination.with_name(f".{uuid.uuid4().hex}")
    candidate, suffixes = destination, count(2)
    try:
        shutil.copytree(source, staging_directory)
        while not (_try_rename(staging_directory, candidate) or _has_same_files(candidate, staging_directory)):
            candidate = destination.with_name(f"{destination.name}-{next(suffixes)}")
    finally:
        shutil.rmtree(staging_directory, ignore_errors=True)
    return candidate


def _try_rename(source: Path, destination: Path) -> bool:
    """Rename `source`, or return False if `destination` is in use. The rename is atomic, so no lock is needed."""
    try:
        source.rename(destination)
    except OSError:
        if not destination.exists():
            raise
        return False
    return True


def _has_same_files(existing_directory: Path, new_directory: Path) -> bool:
    """Compare the files' contents, except for workbooks, which embed a timestamp and duplicate a CSV file."""
    for new_file in filter(Path.is_file, new_directory.rglob("*")):
        existing_file = existing_directory / new_file.relative_to(new_directory)
        if not existing_file.is_file():
            return False
        if new_file.suffix != ".xlsx" and not filecmp.cmp(new_file, existing_file, shallow=False):
            return False
    return True


def show_links(directory: Path) -> None:
    """Display links to the results in `directory`, or how to open them if Jupyter cannot serve that directory."""
    display_path = directory.relative_to(Path.cwd()) if directory.is_relative_to(Path.cwd()) else directory
    message = f"Saved in <code>{html.escape(str(display_path))}</code>"
    files, base_url = _list_result_files(directory), _get_directory_url(directory)
    if files and base_url:
        links = [
            f'<a href="{base_url}/{quote(file.relative_to(directory).as_posix())}" target="_blank">'
            f"{html.escape(file.name)}</a>"
            for file in files
        ]
        message += f": {', '.join(links)}"
    elif files:
        pages = [file for file in files if file.name.endswith("_results.html")]
        url = (pages[0] if pages else directory).as_uri()
        message += f". Jupyter cannot link to that directory, so paste this into a new browser tab: <code>{url}</code>"
    display(HTML(f"<p>{message}</p>"))


def _list_result_files(directory: Path) -> list[Path]:
    """Return the top-level pages, tables and figures, or if there are none, the nested ones. Pages come first."""
    files = [file for file in directory.rglob("*") if file.suffix in (".html", ".xlsx", ".csv", ".png")]
    top_level_files = [file for file in files if file.parent == directory]
    return sorted(top_level_files or files, key=lambda file: (file.suffix != ".html", file))


def _get_directory_url(directory: Path) -> str | None:
    """Return the URL of `directory` for a link in a cell's output, or None if Jupyter does not serve it.

    Under `make lab` the URL is absolute, because JupyterLab opens a relative one in its sandboxed HTML viewer.
    """
    lab_directory = os.environ.get(LAB_DIRECTORY_VARIABLE)
    root = Path(lab_directory) if lab_directory else Path.cwd()
    if not directory.is_relative_to(root):
        return None
    relative_url = quote(directory.relative_to(root).as_posix())
    return f"/files/{relative_url}" if lab_directory else relative_url
