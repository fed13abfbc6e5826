"""Start JupyterLab on copies of the notebooks, so that a user's edits affect neither a report nor a tracked file."""

import os
import sys
from pathlib import Path

import nbformat
from jupyter_server.base.handlers import AuthenticatedFileHandler

from metaphoricity.report.notebooks import NOTEBOOKS, list_notebooks
from metaphoricity.report.saving import LAB_DIRECTORY_VARIABLE
from metaphoricity.utils.filesystem import CHECKOUT, hash_values, write_text

WORKSPACE = CHECKOUT / "my_notebooks"


def copy_notebooks(directory: Path) -> list[str]:
    """Create missing copies in `directory`, and update unedited ones.

    Returns the file names of the edited copies whose original has changed.
    """
    outdated_names = []
    for name in list_notebooks():
        original = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4)
        original.metadata["copied_from"] = _hash_sources(original)
        copy_path = directory / f"{name}.ipynb"
        if copy_path.exists():
            copy = nbformat.read(copy_path, 4)
            base_hash = copy.metadata.get("copied_from")
            if base_hash == original.metadata["copied_from"]:
                continue
            if base_hash != _hash_sources(copy):
                outdated_names.append(copy_path.name)
                continue
        write_text(copy_path, nbformat.writes(original))
    return outdated_names


def _hash_sources(notebook: nbformat.NotebookNode) -> str:
    return hash_values([cell.source for cell in notebook.cells])


def open_lab(options: list[str]) -> None:
    """Update the copies, and replace this process with JupyterLab, passing it the command-line `options`."""
    directory = Path(os.environ.get(LAB_DIRECTORY_VARIABLE) or WORKSPACE).resolve()
    if outdated_names := ", ".join(copy_notebooks(directory)):
        print(f"You have edited {outdated_names}. There are newer originals: rename yours to get those.", flush=True)
    command = [sys.executable, "-m", "jupyterlab", f"--ServerApp.root_dir={directory}"]
    command += [f"--FileContentsManager.files_handler_class={__name__}.ResultFileHandler", *options]
    os.chdir(directory)
    os.execve(sys.executable, command, os.environ | {LAB_DIRECTORY_VARIABLE: str(directory)})


class ResultFileHandler(AuthenticatedFileHandler):
    """Handler for `/files/` that lets a sandboxed result page link to the files beside it."""

    @property
    def content_security_policy(self) -> str:
        return super().content_security_policy + " allow-downloads"

    def check_referer(self) -> bool:
        """Exempt navigation, which exposes nothing to the linking site and still requires authentication."""
        return self.request.headers.get("Sec-Fetch-Mode") == "navigate" or super().check_referer()

    def get_content_type(self) -> str:
        """Serve CSV as plain text in JupyterLab's HTML viewer, whose iframe blocks downloads."""
        content_type = super().get_content_type()
        is_in_iframe = self.request.headers.get("Sec-Fetch-Dest") == "iframe"
        return "text/plain; charset=UTF-8" if is_in_iframe and content_type == "text/csv" else content_type
