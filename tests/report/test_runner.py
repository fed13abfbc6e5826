import json
import signal
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output

from metaphoricity import InputError, Unavailable
from metaphoricity.report import notebooks, publishing, runner
from metaphoricity.report.results import collect_results


@pytest.fixture
def start_scripts(monkeypatch):
    """Return a function that makes the runner start Python scripts, keyed by notebook, and returns the started jobs."""

    def replace_papermill(scripts):
        jobs = []

        def start_job(notebook, parameters, run_directory):
            (run_directory / notebook).mkdir()
            with (run_directory / notebook / "papermill.log").open("wb") as log:
                process = subprocess.Popen([sys.executable, "-c", scripts[notebook]], cwd=run_directory, stderr=log)
            jobs.append(runner._Job(notebook, process, time.monotonic()))
            return jobs[-1]

        monkeypatch.setattr(runner, "_start_job", start_job)
        return jobs

    return replace_papermill


def test_a_notebook_starts_after_its_dependency_and_beside_another_group(start_scripts, tmp_path):
    scripts = dict.fromkeys(["01_discourses", "02_frequency", "11_pom"], "") | {"31_your_verbs": "open('11_pom/stamp')"}
    jobs = start_scripts(scripts)
    runner.execute_steps(dict.fromkeys(scripts, runner.Step({}, "hash")), tmp_path)
    assert [job.notebook for job in jobs[:2]] == ["01_discourses", "11_pom"]
    assert {path.parent.name: path.read_text() for path in tmp_path.glob("*/stamp")} == dict.fromkeys(scripts, "hash")


def test_a_failure_kills_the_running_notebook_and_starts_no_other(start_scripts, tmp_path):
    scripts = {"01_discourses": "import time; time.sleep(600)", "02_frequency": "", "11_pom": "1 / 0"}
    jobs = start_scripts(scripts)
    with pytest.raises(InputError, match="(?s)11_pom failed.*ZeroDivisionError"):
        runner.execute_steps(dict.fromkeys(scripts, runner.Step({}, "hash")), tmp_path)
    assert [job.process.returncode for job in jobs] == [-signal.SIGKILL, 1]
    assert not list(tmp_path.glob("*/stamp"))


def test_missing_data_stops_a_report_before_any_notebook(tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_MIRROR", str(tmp_path))
    with pytest.raises(Unavailable, match="make demo"):
        runner.run_profile("standard", tmp_path / "reports")
    assert not (tmp_path / "reports").exists()


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        (new_code_cell("verbs = mp.pom(lexicon=run.lexicon())"), ["11_pom"]),
        (new_code_cell("%matplotlib inline\nrun.lexicon(seed=1)"), ["11_pom"]),
        (new_code_cell("# run.lexicon()"), []),
        (new_markdown_cell("run.lexicon()"), []),
    ],
)
def test_a_notebook_depends_on_the_lexicon_if_it_calls_for_it(tmp_path, monkeypatch, cell, expected):
    monkeypatch.setattr(notebooks, "NOTEBOOKS", tmp_path)
    nbformat.write(new_notebook(cells=[cell]), tmp_path / "34_new.ipynb")
    assert notebooks.list_dependencies("34_new") == expected


def test_the_user_notebooks_are_those_with_a_results_folder():
    expected = {name for name in notebooks.list_notebooks() if "results_folder" in notebooks.read_defaults(name)}
    assert set(notebooks.USER_NOTEBOOKS) == expected


def test_a_new_notebook_is_published_whatever_its_number(tmp_path, monkeypatch):
    names, run_directory = ["33_your_text", "34_new"], tmp_path / "run"
    record = dict.fromkeys(["headlines", "comparisons", "data", "models", "packages"], {})
    record |= {"parameters": {"sample": False}, "findings": {"Topic": "A finding."}}
    for name in names:
        (run_directory / name / "figures").mkdir(parents=True)
        (run_directory / name / "figures" / f"{name}.png").touch()
        (run_directory / name / "stamp").write_text("hash")
        (run_directory / name / "results.json").write_text(json.dumps(record))
        for path in (tmp_path / f"{name}.ipynb", run_directory / name / "notebook.ipynb"):
            nbformat.write(new_notebook(), path)
    monkeypatch.setattr(publishing, "NOTEBOOKS", tmp_path)
    monkeypatch.setattr(publishing, "REPORTS", tmp_path)
    monkeypatch.setattr(publishing.shipped, "PUBLISHED_FILE_NAMES", [])
    monkeypatch.setattr(publishing, "get_run_directory", lambda _: run_directory)
    monkeypatch.setattr(publishing, "plan_steps", lambda _: dict.fromkeys(names, runner.Step({}, "hash")))
    collect_results(run_directory, names)
    publishing.publish_full_run()
    assert pd.read_csv(tmp_path / "tables" / "findings.csv")["notebook"].tolist() == ["34_new"]
    assert [file.name for file in tmp_path.glob("figures/*")] == ["34_new.png"]


def test_publishing_drops_corpus_text_progress_bars_and_injected_parameters():
    cells = [new_code_cell("a", id="a"), new_code_cell("b", id="b", metadata={"tags": ["corpus-text"]})]
    outputs = [new_output("stream", name=name, text=name) for name in ("stdout", "stderr")]
    executed_cells = [new_code_cell(id=cell_id, outputs=outputs) for cell_id in ("injected", "a", "b")]
    source = new_notebook(cells=cells)
    publishing.copy_outputs(source, new_notebook(cells=executed_cells))
    assert [[output.text for output in cell.outputs] for cell in source.cells] == [["stdout"], []]


def test_publishing_rejects_an_unfinished_run(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "get_run_directory", lambda _: tmp_path)
    monkeypatch.setattr(publishing, "plan_steps", lambda _: {"01_discourses": runner.Step({}, "hash")})
    with pytest.raises(InputError, match="PROFILE=full"):
        publishing.publish_full_run()
