import hashlib
from pathlib import Path

import numpy as np
import pytest

from metaphoricity import InputError
from metaphoricity.utils.filesystem import hash_values, list_files, write_atomically


def test_a_failed_write_leaves_the_old_file_and_no_temporary_file(tmp_path):
    target = tmp_path / "result.csv"
    target.write_text("old")
    with pytest.raises(OSError), write_atomically(target) as temporary_path:
        temporary_path.write_text("half")
        raise OSError("disk full")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_the_hash_is_of_json_with_sorted_keys_and_file_contents(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"abc")
    expected_json = f'[{{"a": null, "b": 1}}, [0, 1], "{hashlib.sha256(b"abc").hexdigest()}"]'
    actual = hash_values({"b": 1, "a": None}, np.arange(2), tmp_path / "a.txt")
    assert actual == hashlib.sha256(expected_json.encode()).hexdigest()


def test_files_are_listed_once_and_without_hidden_ones(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for path in map(Path, ["texts/b.txt", "texts/inner/a.txt", "texts/.git/config", "texts/~$b.docx"]):
        path.parent.mkdir(exist_ok=True)
        path.touch()
    assert list_files(["texts", tmp_path / "texts/b.txt"]) == [Path("texts/b.txt"), Path("texts/inner/a.txt")]
    with pytest.raises(InputError, match="'missing': no such file or directory"):
        list_files("missing")
