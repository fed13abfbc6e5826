"""Copy a finished full run into the tracked files, without corpus text."""

import json
import shutil
import sys
from importlib.metadata import distributions
from pathlib import Path

import nbformat
import yaml

from metaphoricity.datasets import shipped
from metaphoricity.report.notebooks import NOTEBOOKS, USER_NOTEBOOKS
from metaphoricity.report.results import REPORTS
from metaphoricity.report.runner import get_run_directory, plan_steps, select_stale_steps
from metaphoricity.utils.errors import InputError
from metaphoricity.utils.filesystem import replace_directory, write_text

CORPUS_TAG = "corpus-text"


def publish_full_run() -> None:
    """Update the notebooks, tables, figures, shipped files and environment file. Raises `InputError` if stale."""
    run_directory, steps = get_run_directory("full"), plan_steps("full")
    if stale_steps := select_stale_steps(steps, run_directory):
        raise InputError(
            f"The full run is unfinished or out of date at {min(stale_steps)}. Run: make report PROFILE=full"
        )
    for notebook in steps:
        source_path = NOTEBOOKS / f"{notebook}.ipynb"
        source = nbformat.read(source_path, 4)
        copy_outputs(source, nbformat.read(run_directory / notebook / "notebook.ipynb", 4))
        write_text(source_path, nbformat.writes(source) + "\n")
    directories = [run_directory, *(run_directory / notebook for notebook in steps if notebook not in USER_NOTEBOOKS)]
    for kind in ("tables", "figures"):
        _merge_directories([directory / kind for directory in directories], REPORTS / kind)
    for name in shipped.PUBLISHED_FILE_NAMES:
        write_text(shipped.DIRECTORY / name, (REPORTS / "tables" / name).read_text(encoding="utf-8"))
    write_text(REPORTS / "environment.yml", _export_environment())


def _merge_directories(sources: list[Path], destination: Path) -> None:
    """Replace `destination` with the non-hidden files of `sources`."""
    with replace_directory(destination) as staging_directory:
        for source in sources:
            for file in source.glob("[!.]*"):
                shutil.copyfile(file, staging_directory / file.name)


def copy_outputs(source: nbformat.NotebookNode, executed: nbformat.NotebookNode) -> None:
    """Set the outputs of `source` to those of `executed`, except for stderr and cells tagged `CORPUS_TAG`."""
    outputs_by_id = {cell.id: cell.get("outputs") for cell in executed.cells}
    code_cells = [cell for cell in source.cells if cell.cell_type == "code"]
    for execution_count, cell in enumerate(code_cells, 1):
        outputs = [] if CORPUS_TAG in cell.metadata.get("tags", []) else outputs_by_id[cell.id]
        cell.outputs = [output for output in outputs if output.get("name") != "stderr"]
        _set_execution_count(cell, execution_count)


def _set_execution_count(cell: nbformat.NotebookNode, execution_count: int) -> None:
    for node in (cell, *cell.outputs):
        if "execution_count" in node:
            node.execution_count = execution_count


def _export_environment() -> str:
    """Return a conda file that pins this environment, without this package and the spaCy model, which make adds."""
    records = [json.loads(path.read_bytes()) for path in Path(sys.prefix).glob("conda-meta/*.json")]
    conda_pins = [
        "{name}={version}={build}".format(**record) for record in records if "spacy-model" not in record["name"]
    ]
    pip_pins = {
        f"{package.name}=={package.version}"
        for package in distributions()
        if (package.read_text("INSTALLER") or "").strip() == "pip" and package.name != "metaphoricity"
    }
    header = f"# The packages behind the published results, on {sys.platform}. `make publish` writes this file.\n"
    dependencies = [*sorted(conda_pins), {"pip": sorted(pip_pins)}]
    return header + yaml.safe_dump({"channels": ["conda-forge", "nodefaults"], "dependencies": dependencies})
