"""Download and list the reference corpus's texts. A part's directory that already exists is read as it is."""

import re
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import NamedTuple

from metaphoricity.corpora.chunks import read_chunks
from metaphoricity.datasets import sources
from metaphoricity.utils.errors import Unavailable
from metaphoricity.utils.filesystem import get_data_directory, list_files


class GitSource(NamedTuple):
    repository: str  # owner/name on GitHub
    commit: str
    pathspecs: tuple[str, ...]


GIT_SOURCES = {
    "wikipedia": GitSource("jason-feng/wikiVisual", "1c0fac92f29f17c1603bfffbe864e0dfdff66897", ("text",)),
    "eltec": GitSource(
        "COST-ELTeC/ELTeC-eng",
        "3db3b6738a836f0e1b276b6c9703e42f4297f978",
        ("level1", ":!level1/ENG18460_Reynolds.xml"),  # the shipped counts do not include this novel
    ),
    "novels": GitSource(
        "computationalstylistics/100_english_novels", "143e601875d70e195f2cc5ebd8b034609271194d", ("corpus",)
    ),
    "more_wikipedia": GitSource("ZhouYii/PatchedDistro", "961716d8a5a0df1a6373a4d61e360a0b5d1b85cd", ("data",)),
}
_COUNTED_PARTS = ("oanc", "wikipedia", "eltec", "novels")  # oanc may need a manual download, so it fails first
_NOVEL_PARTS = ("eltec", "novels")
_OANC_ARCHIVE = "oanc/oanc-written.tar.gz"
_SHINGLE = re.compile(r"\bthe(?:\W+\w+){6}")  # seven words, starting with "the"
_MAX_SHINGLE_OVERLAP = 0.25


def list_reference_files() -> dict[str, list[Path]]:
    """Return each counted part's files, excluding any novel that is another edition of an earlier one."""
    files_by_part = {part: list_files(fetch_part(part)) for part in _COUNTED_PARTS}
    duplicates = _find_duplicate_novels([file for part in _NOVEL_PARTS for file in files_by_part[part]])
    return {part: [file for file in files if file not in duplicates] for part, files in files_by_part.items()}


def fetch_part(part: str) -> Path:
    """Return the directory of `part`, which is "oanc" or a key of `GIT_SOURCES`. Download it if it does not exist."""
    part_directory = get_data_directory() / "raw" / "reference" / part
    if not part_directory.is_dir():
        part_directory.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=part_directory.parent) as temporary_directory:
            staging_directory = Path(temporary_directory, "texts")
            staging_directory.mkdir()
            if part in GIT_SOURCES:
                _check_out_texts(GIT_SOURCES[part], staging_directory, part_directory)
            else:
                _extract_oanc(staging_directory, part_directory)
            staging_directory.rename(part_directory)
    return part_directory


def _check_out_texts(source: GitSource, staging_directory: Path, part_directory: Path) -> None:
    """Fetch only `source.pathspecs`. Git verifies their contents against the commit."""
    url = f"https://github.com/{source.repository}"
    for command in (
        ["git", "init"],
        ["git", "remote", "add", "origin", url],
        ["git", "fetch", "--depth=1", "--filter=blob:none", "origin", source.commit],
        ["git", "-c", "core.autocrlf=false", "checkout", source.commit, "--", *source.pathspecs],
    ):
        if not shutil.which("git") or subprocess.run(command, cwd=staging_directory, capture_output=True).returncode:
            raise Unavailable(
                f"Git cannot fetch {source.pathspecs[0]}/ of {url} at {source.commit}. Put it in {part_directory}."
            )
    (staging_directory / ".git").rename(staging_directory.parent / "git")


def _extract_oanc(staging_directory: Path, part_directory: Path) -> None:
    mirror = sources.get_mirror_directory()
    if not (mirror and (mirror / _OANC_ARCHIVE).is_file()):
        raise Unavailable(
            f"Put the .txt files of the Open American National Corpus's written part in {part_directory}."
        )
    with tarfile.open(mirror / _OANC_ARCHIVE) as archive:
        archive.extractall(staging_directory, filter="data")


def _find_duplicate_novels(novels: list[Path]) -> set[Path]:
    """Return the novels that share more than `_MAX_SHINGLE_OVERLAP` of their shingles with earlier ones."""
    earlier_hashes: set[int] = set()
    duplicates = set()
    for novel in novels:
        shingles = (shingle for chunk in read_chunks([novel]) for shingle in _SHINGLE.findall(chunk.content.lower()))
        hashes = {hash(re.sub(r"\W+", " ", shingle)) for shingle in shingles}
        if len(hashes & earlier_hashes) > _MAX_SHINGLE_OVERLAP * len(hashes):
            duplicates.add(novel)
        earlier_hashes |= hashes
    return duplicates
