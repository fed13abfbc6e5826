"""Download and verify dataset files. Each file in registry.txt is pinned to a commit and a SHA-256."""

import functools
import os
import zipfile
from pathlib import Path
from typing import NamedTuple

from metaphoricity.utils.errors import Unavailable
from metaphoricity.utils.filesystem import get_data_directory, hash_file

TIMEOUT_SECONDS = 8
RETRY_COUNT = 2
NLTK_CORPORA = [f"nltk_data/corpora/{corpus}.zip" for corpus in ("wordnet", "semcor", "brown")]
NLTK_URL = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages/corpora"
_DEMO_HINT = "`make demo` runs every notebook on sample data and downloads no dataset."


class Source(NamedTuple):
    sha256: str | None  # None for NLTK's zip files, which are republished and so have no fixed hash
    url: str


@functools.cache
def read_registry() -> dict[str, Source]:
    """Return the source of each pinned file, by its path relative to the mirror or download directory."""
    lines = Path(__file__).with_name("registry.txt").read_text(encoding="utf-8").splitlines()
    return {name: Source(sha256, url) for name, sha256, url in map(str.split, lines)}


def list_file_names(prefix: str) -> list[str]:
    """Return the names that `fetch_file` accepts and that start with `prefix`."""
    return [name for name in [*read_registry(), *NLTK_CORPORA] if name.startswith(prefix)]


def get_mirror_directory() -> Path | None:
    """Return METAPHORICITY_MIRROR, a local directory that replaces all dataset downloads, if it is set."""
    directory = os.environ.get("METAPHORICITY_MIRROR")
    return Path(directory).expanduser() if directory else None


def fetch_file(name: str) -> Path:
    """Return the path of a verified file: in the mirror if one is set, and otherwise downloaded on first use.

    Raises `Unavailable`, with instructions for a manual download, if no valid copy can be obtained.
    """
    source = read_registry().get(name) or Source(None, f"{NLTK_URL}/{Path(name).name}")
    mirror_directory = get_mirror_directory()
    path = ((mirror_directory or get_data_directory() / "raw") / name).resolve()
    if _is_valid(path, source):
        return path
    if mirror_directory:
        defect = "has the wrong SHA-256" if source.sha256 else "is not a zip file"
        reason = f"the copy in METAPHORICITY_MIRROR {defect}" if path.is_file() else "not found in METAPHORICITY_MIRROR"
        raise Unavailable(_format_fetch_error(name, reason, source.url, path))
    try:
        _download_file(source, path)
    except (OSError, ValueError) as error:  # pooch raises ValueError for a wrong hash
        raise Unavailable(_format_fetch_error(name, str(error), source.url, path)) from error
    return path


def _is_valid(path: Path, source: Source) -> bool:
    """Check the SHA-256 if there is one. A zip file's members are checked against their CRCs when they are read."""
    if not path.is_file():
        return False
    return hash_file(path) == source.sha256 if source.sha256 else zipfile.is_zipfile(path)


def _download_file(source: Source, path: Path) -> None:
    import pooch

    pooch.get_logger().setLevel("WARNING")  # it would otherwise log local paths into saved notebooks
    if not source.sha256:
        path.unlink(missing_ok=True)  # without a hash, pooch accepts any existing file
    fetcher = pooch.Pooch(
        path.parent, "", registry={path.name: source.sha256}, urls={path.name: source.url}, retry_if_failed=RETRY_COUNT
    )
    fetcher.fetch(path.name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS, chunk_size=2**20))
    if not source.sha256 and not zipfile.is_zipfile(path):
        path.unlink()
        raise ValueError("the download is not a zip file")


def _format_fetch_error(name: str, reason: str, url: str, path: Path) -> str:
    return f"Cannot get {name} ({reason}).\n  Download: {url}\n  Save as:  {path}\n{_DEMO_HINT}"
