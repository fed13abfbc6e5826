import json
from pathlib import Path

import numpy as np
import pytest
from papermill.cli import _resolve_type

from metaphoricity import InputError
from metaphoricity.report.notebooks import read_defaults
from metaphoricity.report.parameters import Session, read_profile
from metaphoricity.report.provenance import collect_provenance


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def validate_parameters(notebook, **values):
    return Session(notebook, read_defaults(notebook) | values).parameters


@pytest.mark.parametrize(
    ("notebook", "name", "value", "expected"),
    [
        ("06_cloze", "sample", "false", False),
        ("06_cloze", "large_models", "[a/b, c]", ["a/b", "c"]),
        ("06_cloze", "large_models", Path("a/b"), ["a/b"]),
        ("30_your_stimuli", "stimuli_file", Path("a/b.csv"), "a/b.csv"),
        ("30_your_stimuli", "predictors", "causal", ["causal"]),
        ("30_your_stimuli", "predictors", "frequency,causal", ["frequency", "causal"]),
        ("30_your_stimuli", "predictors", ("cloze",), ["cloze"]),
        ("11_pom", "thresholds", "0.4,0.5", [0.4, 0.5]),
        ("11_pom", "thresholds", 0.5, [0.5]),
        ("11_pom", "thresholds", [1, 0.5], [1.0, 0.5]),
        ("11_pom", "thresholds", np.array([0.25, 0.5]), [0.25, 0.5]),
        ("33_your_text", "texts", "a, b.txt", "a, b.txt"),
        ("33_your_text", "texts", Path("a.txt"), "a.txt"),
        ("33_your_text", "texts", ["a", "b"], ["a", "b"]),
        ("33_your_text", "texts", ("~sigh", "", "word " * 1000), ["~sigh", "", "word " * 1000]),
    ],
    ids=lambda value: str(value)[:20],
)
def test_parameters_get_the_type_of_their_default(notebook, name, value, expected):
    assert repr(validate_parameters(notebook, **{name: value})[name]) == repr(expected)


def test_a_complete_profile_can_be_passed_to_any_notebook():
    assert validate_parameters("11_pom", **read_profile("demo"))["sample"] is True


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"modle": "x"}, "Did you mean 'model'"),
        ({"seed": "one"}, "seed takes a value like 0"),
        ({"sample": 2}, "sample takes"),
        ({"seed": "[1"}, "seed takes"),
        ({"causal_model": "distilbert/distilgpt2"}, "Unknown parameter"),  # a profile has it, but not this notebook
    ],
)
def test_an_invalid_parameter_is_rejected(values, message):
    with pytest.raises(InputError, match=message):
        validate_parameters("07_evaluation", **values)


@pytest.mark.parametrize("name", ["texts", "corrections_file", "results_folder"])
@pytest.mark.parametrize("file_name", ["2024_01", "007", "7.0", "1.10", "2024", "1e3", "nan"])
def test_a_path_that_papermill_parses_as_a_number_is_recovered(name, file_name):
    for directory_name in {file_name, "007", "7.0", "notes"}:
        Path(directory_name).mkdir()
    assert validate_parameters("33_your_text", **{name: _resolve_type(file_name)})[name] == file_name


@pytest.mark.parametrize(("file_names", "cause"), [([], "matches no file"), (["007", "7"], "could be any of 007, 7")])
def test_a_number_that_matches_no_path_or_several_is_rejected_with_the_quoting_option(file_names, cause):
    for file_name in file_names:
        Path(file_name).touch()
    with pytest.raises(InputError, match=f"number 7, which {cause}.*-r texts NAME"):
        validate_parameters("33_your_text", texts=7)


def test_a_list_of_existing_paths_is_hashed_by_content():
    Path("directory").mkdir()
    for file_name in ("a.txt", "directory/b.txt"):
        Path(file_name).write_text("old")
    parameters = validate_parameters("33_your_text", texts=["a.txt", Path("directory")])
    assert parameters["texts"] == [Path("a.txt"), Path("directory")]
    provenance = json.loads(json.dumps(collect_provenance(parameters)))
    assert provenance["parameters"]["texts"] == ["a.txt", "directory"]
    Path("directory/b.txt").write_text("new")
    assert collect_provenance(parameters)["files"]["texts"] != provenance["files"]["texts"]


def test_inline_texts_are_recorded_by_count_and_hash():
    first, second = (collect_provenance({"texts": ["a", text]}) for text in ("b", "c"))
    assert first["parameters"] == second["parameters"] == {"texts": "list of 2 text(s)"}
    assert first["files"]["texts"] != second["files"]["texts"]


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (["a.txt", "b.txt"], r"texts\[1\]='b.txt' does not exist"),
        ([Path("b.txt")], r"texts\[0\]='b.txt' does not exist"),
        (["A text.", 2], r"texts\[1\] must be a string or a Path, got 2"),
    ],
)
def test_a_list_that_is_neither_all_paths_nor_all_texts_is_rejected(texts, message):
    Path("a.txt").touch()
    with pytest.raises(InputError, match=message):
        validate_parameters("33_your_text", texts=texts)
