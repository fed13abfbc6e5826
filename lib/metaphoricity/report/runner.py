"""Run a profile's notebooks through papermill, each in a new kernel, skipping those whose inputs are unchanged."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from graphlib import TopologicalSorter
from pathlib import Path
from typing import NamedTuple

import nbformat
import yaml
from filelock import FileLock, Timeout

from metaphoricity.datasets import catalogue
from metaphoricity.nlp.pipeline import check_spacy_model
from metaphoricity.report.notebooks import (
    NOTEBOOKS,
    OVERVIEW,
    SUMMARIES,
    list_dependencies,
    list_notebooks,
    read_cells,
    read_defaults,
)
from metaphoricity.report.parameters import Parameters, coerce_parameters, read_profile
from metaphoricity.report.provenance import collect_provenance
from metaphoricity.report.results import REPORTS, collect_results
from metaphoricity.report.run import RUN_DIRECTORY_VARIABLE
from metaphoricity.utils.errors import InputError, check_choice
from metaphoricity.utils.filesystem import hash_values, write_text

MAX_WORKERS = 2  # one notebook can use the cores while the other starts up or runs single-threaded code


class Step(NamedTuple):
    """The planned execution of one notebook."""

    parameters: Parameters  # the profile's parameters that the notebook declares
    stamp: str  # a hash of everything that its results depend on


class _Job(NamedTuple):
    notebook: str
    process: subprocess.Popen[bytes]
    start_time: float


def get_run_directory(profile: str, reports_directory: Path = REPORTS) -> Path:
    return reports_directory / "runs" / profile


def plan_steps(profile: str) -> dict[str, Step]:
    """Return the step of each notebook, sorted by name. Raises `InputError` if no notebook declares a parameter."""
    profile_parameters = read_profile(profile)
    dependencies = {notebook: list_dependencies(notebook) for notebook in list_notebooks()}
    steps: dict[str, Step] = {}
    declared_names: set[str] = set()
    for notebook in TopologicalSorter(dependencies).static_order():
        defaults = read_defaults(notebook)
        declared_names.update(defaults)
        parameters = {name: value for name, value in profile_parameters.items() if name in defaults}
        sources = [cell["source"] for cell in read_cells(notebook)]
        provenance = collect_provenance(coerce_parameters(defaults, parameters))
        upstream_steps = [steps[dependency] for dependency in dependencies[notebook]]
        steps[notebook] = Step(parameters, hash_values(sources, provenance, upstream_steps))
    for name in profile_parameters:
        check_choice("parameter", name, sorted(declared_names))
    return dict(sorted(steps.items()))


def select_stale_steps(steps: dict[str, Step], run_directory: Path) -> dict[str, Step]:
    """Return the steps whose results in `run_directory` are missing or have a different stamp."""
    return {
        notebook: step
        for notebook, step in steps.items()
        if not (stamp_path := run_directory / notebook / "stamp").is_file() or stamp_path.read_text() != step.stamp
    }


def run_profile(profile: str, reports_directory: Path = REPORTS) -> Path:
    """Run the stale notebooks of `profile`, and return the run directory.

    Datasets, models and input files are resolved first, so that a missing one fails before any notebook starts.
    """
    if not read_profile(profile).get("sample"):
        catalogue.fetch_all_files()
    check_spacy_model()
    steps = plan_steps(profile)
    run_directory = get_run_directory(profile, reports_directory).resolve()
    run_directory.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(run_directory / "lock", blocking=False):
            stale_steps = select_stale_steps(steps, run_directory)
            execute_steps({name: step for name, step in stale_steps.items() if name not in SUMMARIES}, run_directory)
            collect_results(run_directory, list_dependencies(OVERVIEW))
            if stale_steps:
                execute_steps({name: steps[name] for name in SUMMARIES}, run_directory)
    except Timeout as error:
        raise InputError(f"Another run of the {profile} profile is in progress. Wait for it to finish.") from error
    return run_directory


def execute_steps(steps: dict[str, Step], run_directory: Path) -> None:
    """Run `steps` in dependency order, `MAX_WORKERS` at a time. A failure kills the rest and raises `InputError`."""
    sorter = TopologicalSorter({notebook: steps.keys() & list_dependencies(notebook) for notebook in steps})
    sorter.prepare()
    ready_notebooks: set[str] = set()
    jobs: dict[Future[int], _Job] = {}
    with ThreadPoolExecutor(MAX_WORKERS) as executor:
        try:
            while sorter.is_active():
                ready_notebooks.update(sorter.get_ready())
                while ready_notebooks and len(jobs) < MAX_WORKERS:
                    notebook = _select_next_notebook(ready_notebooks, [job.notebook for job in jobs.values()])
                    ready_notebooks.remove(notebook)
                    job = _start_job(notebook, steps[notebook].parameters, run_directory)
                    jobs[executor.submit(job.process.wait)] = job
                for future in wait(jobs, return_when=FIRST_COMPLETED).done:
                    job = jobs.pop(future)
                    _finish_job(job, steps[job.notebook].stamp, run_directory)
                    sorter.done(job.notebook)
        finally:
            for job in jobs.values():
                job.process.kill()  # the kernel exits with its parent


def _select_next_notebook(ready_notebooks: set[str], running_notebooks: list[str]) -> str:
    """Return the first ready notebook, preferring a group (first digit) in which none is running.

    The notebooks of a group share cached model scores, so running two at once would block one on the other.
    """
    busy_groups = {notebook[0] for notebook in running_notebooks}
    return min(ready_notebooks, key=lambda notebook: (notebook[0] in busy_groups, notebook))


def _start_job(notebook: str, parameters: Parameters, run_directory: Path) -> _Job:
    output_directory = run_directory / notebook
    (output_directory / "stamp").unlink(missing_ok=True)  # first, so that a partly deleted directory is stale
    shutil.rmtree(output_directory, ignore_errors=True)
    output_directory.mkdir()
    command = [sys.executable, "-m", "papermill", str(NOTEBOOKS / f"{notebook}.ipynb")]
    command += [str(output_directory / "notebook.ipynb"), "-y", yaml.safe_dump(parameters)]
    command += ["--no-progress-bar", "--no-request-save-on-cell-execute"]
    command += ["--stderr-file", "-"]  # shows the notebook's progress bars on the terminal
    environment = os.environ | {RUN_DIRECTORY_VARIABLE: str(run_directory)}
    with (output_directory / "papermill.log").open("wb") as log:
        return _Job(notebook, subprocess.Popen(command, stderr=log, env=environment), time.monotonic())


def _finish_job(job: _Job, stamp: str, run_directory: Path) -> None:
    """Write the stamp of a successful job, or raise `InputError` with the traceback of a failed one."""
    output_directory = run_directory / job.notebook
    if job.process.returncode:
        raise InputError(f"{job.notebook} failed.\n{_read_traceback(output_directory)}")
    write_text(output_directory / "stamp", stamp)
    print(f"{job.notebook}: done in {time.monotonic() - job.start_time:.0f} s", flush=True)


def _read_traceback(output_directory: Path) -> str:
    """Return the failed cell's traceback, or papermill's log if no cell has one."""
    notebook_path = output_directory / "notebook.ipynb"
    cells = nbformat.read(notebook_path, 4).cells if notebook_path.is_file() else []
    lines = [line for cell in cells for output in cell.get("outputs", []) for line in output.get("traceback", [])]
    return "\n".join(lines) or (output_directory / "papermill.log").read_text("utf-8")
