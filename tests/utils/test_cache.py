import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest

from metaphoricity import Unavailable
from metaphoricity.utils import fingerprint
from metaphoricity.utils.cache import cached, map_with_cache
from metaphoricity.utils.filesystem import CHECKOUT
from metaphoricity.utils.fingerprint import compute_fingerprint, get_library_versions, version


@pytest.fixture(autouse=True)
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path / "data"))
    return tmp_path / "data" / "cache"


@pytest.fixture
def library(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__", "*.safetensors")
    return shutil.copytree(CHECKOUT / "lib" / "metaphoricity", tmp_path / "metaphoricity", ignore=ignored)


def run_python(script, library):
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.check_output(
        [sys.executable, "-c", script], cwd=library.parent, env=environment, text=True
    ).split()


def test_an_editors_lock_link_does_not_stop_the_import(library):
    (library / ".#api.py").symlink_to("user@host.1234")
    assert run_python("import metaphoricity as mp; print(mp.__file__)", library) == [str(library / "__init__.py")]


def test_a_frame_is_computed_again_only_when_an_input_changes(tmp_path):
    calls = []

    @cached
    def scale_frame(frame, file, times=2):
        calls.append(times)
        return frame * times * int(file.read_text())

    file, frame = tmp_path / "factor", pd.DataFrame({"x": [1]})
    file.write_text("1")
    results = [
        scale_frame(frame, file),
        scale_frame(frame.copy(), file, times=2),
        scale_frame(frame, file, 3),
        scale_frame(frame + 1, file),
    ]
    file.write_text("5")
    results.append(scale_frame(frame, file))
    assert [result["x"][0] for result in results] == [2, 2, 3, 4, 10]
    assert calls == [2, 3, 2, 2]


def test_results_are_stored_by_chunk_and_keyed_by_settings():
    computed_words, interrupting_chunk = [], ["a"]

    def compute_lengths(words, times):
        if words == interrupting_chunk:
            raise KeyboardInterrupt(interrupting_chunk.pop())
        computed_words.extend(words)
        return [times * len(word) for word in words]

    with pytest.raises(KeyboardInterrupt):
        map_with_cache(compute_lengths, ["a", "bb", "ccc"], 1, label="", chunk_size=1)
    assert map_with_cache(compute_lengths, ["a", "bb", "ccc", "a"], 1, label="") == [1, 2, 3, 1]
    assert map_with_cache(compute_lengths, ["a"], 2, label="") == [2]
    assert computed_words == ["ccc", "bb", "a", "a"]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda content: content[: len(content) // 2],
        lambda content: b"not a database" * 99,
        lambda content: content[:4096] + b"\xff" * (len(content) - 4096),
        lambda content: content[:-900] + b"1234" + content[-896:],  # inside the value, which SQLite does not check
    ],
    ids=["truncated", "overwritten", "pages lost", "value altered"],
)
def test_a_corrupt_entry_is_recomputed_and_stored(cache_directory, corrupt):
    calls = []

    @cached
    def make_frame():
        calls.append(1)
        return pd.DataFrame({"x": range(5000)})

    make_frame()
    [file] = cache_directory.glob("*.sqlite")
    file.write_bytes(corrupt(file.read_bytes()))
    assert [make_frame()["x"].sum() for _ in range(2)] == [4999 * 2500] * 2
    assert len(calls) == 2


def test_an_unwritable_cache_raises_unavailable(cache_directory):
    cache_directory.parent.write_text("a file instead of a directory")  # permissions would not stop root
    for call in (cached(lambda: 1), lambda: map_with_cache(list, [1], label="")):
        with pytest.raises(Unavailable, match=f"{cache_directory}.*METAPHORICITY_DATA"):
            call()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("edited", "changed"),
    [
        ("pom_index/counts.py", ["pom_index.clustering"]),
        ("models/network.py", ["models.masked"]),  # imported inside a function
        ("utils/errors.py", []),
    ],
)
def test_an_edit_invalidates_only_dependent_modules(library, edited, changed):
    modules = ["pom_index.clustering", "pom_index.vectors", "models.masked", "datasets.readers"]
    script = "from metaphoricity.utils.fingerprint import compute_fingerprint\n"
    script += f"print(*[compute_fingerprint('metaphoricity.' + m) for m in {modules}])"
    before = run_python(script, library)
    with (library / edited).open("a") as source:
        source.write("SOME_CONSTANT = 5\n")
    after = run_python(script, library)
    assert [module for module, old, new in zip(modules, before, after, strict=True) if old != new] == changed


@pytest.mark.slow
@pytest.mark.parametrize(("statement", "expected"), [("pass", "1"), ("importlib.reload(sums)", "2")])
def test_an_edit_under_an_open_kernel_leaves_nothing_stale(library, statement, expected):
    (library / "factor.py").write_text("FACTOR = 1")
    (library / "sums.py").write_text(
        "from metaphoricity.utils.cache import cached\nfrom metaphoricity.factor import FACTOR\n"
        "@cached\ndef times(n): return n * FACTOR"
    )
    imports = "import importlib, pathlib; from metaphoricity import factor, sums"
    edit = "pathlib.Path(factor.__file__).write_text('FACTOR = 2'); importlib.reload(factor)"
    assert run_python(
        f"{imports}; sums.times(1); {edit}; {statement}; print(sums.times(1)); sums.times(5)", library
    ) == [expected]
    new_process_script = f"{imports}; print(sums.times(1), sums.times(5))"
    assert run_python(new_process_script, library) == ["2", "10"]
    (library / "factor.py").write_text("FACTOR = 1")
    assert run_python(new_process_script, library) == ["1", "5"]


def test_the_fingerprint_includes_library_versions(monkeypatch):
    assert {"torch", "transformers", "tokenizers"} <= set(get_library_versions("metaphoricity.choice.probability"))
    assert {"spacy", "en_core_web_sm", "conllu"} <= set(get_library_versions("metaphoricity.corpora.counting"))
    module, get_real_version = "metaphoricity.pom_index.clustering", version
    before = compute_fingerprint(module)
    monkeypatch.setattr(fingerprint, "version", lambda name: "0" if name == "scikit-learn" else get_real_version(name))
    monkeypatch.setattr(fingerprint, "get_library_versions", get_library_versions.__wrapped__)
    assert compute_fingerprint.__wrapped__(module) != before
