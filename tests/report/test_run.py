import re
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

import pandas as pd
import pytest
from bs4 import BeautifulSoup
from IPython import InteractiveShell

from metaphoricity import InputError
from metaphoricity.report import saving
from metaphoricity.report.notebooks import read_defaults
from metaphoricity.report.results import compare_with_paper, format_comparisons
from metaphoricity.report.run import Run
from metaphoricity.utils.stats import Estimate

START_RUN = "run = Run('31_your_verbs', globals())"


@pytest.fixture
def run_cell(tmp_path, monkeypatch):
    """Return a function that executes code as JupyterLab would, in notebook 31 after its first cells."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Path(name).write_text(name)
    shell = InteractiveShell.instance()
    shell.user_ns.update(read_defaults("31_your_verbs") | {"Run": Run, "__session__": "", "results_folder": "results"})

    def execute_code(code):
        shell.run_cell(code).raise_error()
        return shell.user_ns

    execute_code(f"user_variable = 'a'; verbs_file = user_variable; {START_RUN}; results = 'of a'")
    yield execute_code
    InteractiveShell.clear_instance()


@pytest.fixture
def paragraphs(monkeypatch):
    """The texts that `Run` passes to `say`."""
    texts = []
    monkeypatch.setattr("metaphoricity.report.run.say", texts.append)
    return texts


@pytest.mark.parametrize(
    "cells", [["verbs_file = 'b'"], ["verbs_file = 'b'", "verbs_file = 'a'"], ["import os; os.utime('a', (0, 0))"]]
)
def test_nothing_is_saved_after_a_parameter_or_an_input_file_changes(run_cell, cells):
    for code in cells:
        run_cell(code)
    with pytest.raises(InputError, match="changed after this run began"):
        run_cell("run.save()")
    assert not Path("results").exists()
    run_cell(f"{START_RUN}; run.save()")
    [directory] = Path("results").iterdir()
    assert re.fullmatch(r"31_your_verbs-[ab]-\d{8}-\d{4}-[0-9a-f]{8}", directory.name)


def test_mutating_a_list_parameter_counts_as_a_change():
    namespace = read_defaults("33_your_text") | {"texts": ["One text."]}
    run = Run("33_your_text", namespace)
    namespace["texts"].append("Another.")
    with pytest.raises(InputError, match="texts changed"):
        run.save()


def test_inline_texts_are_neither_displayed_nor_saved_in_the_record(paragraphs, tmp_path):
    parameters = {"texts": ["A private letter.", "Another."], "results_folder": tmp_path}
    Run("33_your_text", read_defaults("33_your_text") | parameters).save()
    [record] = tmp_path.glob("*/results.json")
    assert "list of 2 text" in paragraphs[0]
    assert "private letter" not in paragraphs[0] + record.read_text()


def test_saving_deletes_the_temporary_copy_and_a_later_cell_loses_nothing(run_cell):
    namespace = run_cell("directory = run.folder; (directory / 'text.txt').write_text('private'); run.save()")
    assert not namespace["directory"].parent.exists()
    run_cell("(run.folder / 'more.txt').write_text('more'); run.save()")
    assert sorted(file.name for file in Path("results").glob("*-2/*.txt")) == ["more.txt", "text.txt"]


def test_an_unwritable_results_folder_is_rejected_at_the_start(run_cell):
    with pytest.raises(InputError, match="Cannot write to results_folder=.*a/results"):
        run_cell(f"results_folder = 'a/results'; {START_RUN}")


def test_a_new_run_deletes_the_variables_of_the_previous_one(run_cell):
    namespace = run_cell(f"verbs_file = 'b'; {START_RUN}")
    assert ("results" in namespace, namespace["user_variable"]) == (False, "a")


def test_only_a_failed_cell_displays_the_scroll_script_and_only_once(run_cell, monkeypatch):
    outputs = []
    monkeypatch.setattr("metaphoricity.report.parameters.display", lambda output, raw: outputs.append(output))
    run_cell(START_RUN)
    assert outputs == []
    with pytest.raises(InputError):
        run_cell(f"seed = 'one'; {START_RUN}")
    assert [list(output) for output in outputs] == [["application/javascript"]]


@pytest.mark.parametrize(
    ("input_name", "expected"),
    [
        ("data/my_items.xlsx", "-my_items"),
        ('my <items>: "v2"?.csv', "-my_items_v2"),
        ("me\u0301taphores.csv", "-métaphores"),
        ("x" * 200 + ".csv", "-" + "x" * 40),
        ("???.csv", ""),
        (".", "-corpus_1_10"),
        (None, ""),
    ],
)
def test_a_directory_name_has_the_input_name_and_the_time(tmp_path, monkeypatch, input_name, expected):
    (tmp_path / "corpus 1.10").mkdir()
    monkeypatch.chdir(tmp_path / "corpus 1.10")
    input_path = input_name and Path(input_name)
    actual = saving.format_directory_name("30_your_stimuli", input_path, datetime(2027, 1, 10, 14, 32), "1a2b3c4d5e")
    assert actual == f"30_your_stimuli{expected}-20270110-1432-1a2b3c4d"


def test_a_result_is_never_overwritten_and_an_identical_one_is_saved_once(tmp_path):
    (source := tmp_path / "source").mkdir()
    names = []
    for text in ["first", "first", "second", "first"]:
        (source / "table.csv").write_text(text)
        names.append(saving.save_directory(source, tmp_path / "results" / "run").name)
    assert names == ["run", "run", "run-2", "run"]
    assert [file.read_text() for file in sorted(tmp_path.glob("results/*/*"))] == ["first", "second"]


def test_concurrent_saves_under_one_name_keep_every_result(tmp_path):
    def save_text(text):
        (source := tmp_path / text).mkdir()
        (source / "table.csv").write_text(text)
        return (saving.save_directory(source, tmp_path / "results" / "run") / "table.csv").read_text()

    with ThreadPoolExecutor(8) as executor:
        assert "".join(executor.map(save_text, "abcdefgh")) == "abcdefgh"
    assert len(list((tmp_path / "results").iterdir())) == 8


@pytest.mark.parametrize(
    ("lab_name", "directory_name", "expected"),
    [
        ("lab", "lab/my results", ["/files/my%20results/verbs_results.html"]),
        ("", "lab/my results", ["my%20results/verbs_results.html"]),
        ("lab", "my results", []),
        ("", "my results", []),
    ],
)
def test_results_are_linked_if_jupyter_serves_them_and_otherwise_their_url_is_displayed(
    tmp_path, monkeypatch, lab_name, directory_name, expected
):
    (tmp_path / "lab").mkdir()
    (directory := tmp_path / directory_name).mkdir()
    (page := directory / "verbs_results.html").touch()
    outputs = []
    monkeypatch.chdir(tmp_path / "lab")
    monkeypatch.setenv(saving.LAB_DIRECTORY_VARIABLE, lab_name and str(tmp_path / lab_name))
    monkeypatch.setattr(saving, "display", outputs.append)
    saving.show_links(directory)
    output = BeautifulSoup(outputs[0].data, "html.parser")
    assert [link["href"] for link in output("a")] == expected
    assert output.text.endswith(f"paste this into a new browser tab: {page.as_uri()}") == (not expected)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ((0.5, Estimate(0.52, 0.49, 0.55), ".0%", ""), "reproduced"),
        ((0.5, Estimate(0.61, 0.57, 0.65), ".0%", ""), "differs"),
        ((287, 287, "d", ""), "reproduced"),
        ((0.84, 0.872, ".0%", ""), "differs"),
        ((0.5, Estimate(0.52, 0.49, 0.55), ".0%", "", True), "tested with substitute data"),
        ((0.2, None, ".0%", ""), "cannot be checked"),
        ((0.2, Estimate(*[float("nan")] * 3), ".0%", ""), "cannot be checked"),
        ((287, 287, "d", "", False, True), "cannot be checked"),
    ],
)
def test_verdicts(arguments, expected):
    assert compare_with_paper(*arguments)["verdict"] == expected


def test_a_verdict_from_substitute_data_says_whether_the_values_agree():
    rows = [compare_with_paper(paper, Estimate(0.52, 0.49, 0.55), ".0%", "", True) for paper in (0.5, 0.6)]
    verdicts = format_comparisons(pd.DataFrame(rows))["verdict"]
    assert verdicts.str.split(": ").str[1].tolist() == ["the values agree", "the values differ"]


def test_a_run_that_differs_from_the_published_one_shows_both(monkeypatch, paragraphs):
    run = Run("01_discourses", {"sample": False})
    published = pd.DataFrame({"value": {"a": 0.7}})
    monkeypatch.setattr("metaphoricity.report.run.read_published_headlines", lambda: published)
    for value in (0.7, 0.6):
        run.headline("a", value)
    assert paragraphs == ["This run gives 0.600 for `a`. With the full profile, we published 0.700."]


def test_saved_tables_keep_formulas_as_text():
    run = Run("01_discourses", {"sample": False})
    run.table("verbs", pd.DataFrame({"verb": ["=SUM(A1)"], "score": [-1.5]}), "Verbs")
    assert (run.folder / "tables" / "verbs.csv").read_text() == "verb,score\n'=SUM(A1),-1.5\n"


def test_a_table_with_no_displayed_rows_names_its_file(monkeypatch):
    run, outputs = Run("01_discourses", {"sample": False}), []
    monkeypatch.setattr("metaphoricity.report.run.display", lambda output, raw: outputs.append(output["text/html"]))
    run.table("votes", pd.DataFrame({"vote": [1, 0]}), "Every vote", rows=0)
    assert BeautifulSoup(outputs[0], "html.parser").text == "Every vote (2 rows): saved as votes.csv."
    assert [file.name for file in run.folder.glob("tables/*")] == ["votes.csv"]
