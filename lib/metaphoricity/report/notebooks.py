"""Static analysis of the project's notebooks: names, parameters, variables and dependencies."""

import ast
import json
from contextlib import suppress
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from metaphoricity.utils.errors import check_choice
from metaphoricity.utils.filesystem import CHECKOUT

NOTEBOOKS = CHECKOUT / "notebooks"
OVERVIEW = "00_overview"
LEXICON = "11_pom"
# These read the tables that `collect_results` aggregates from all other notebooks.
SUMMARIES = (OVERVIEW, "29_all_findings")
# These run on a user's material, or in a report on examples, so their findings, tables and figures are not published.
USER_NOTEBOOKS = ("30_your_stimuli", "31_your_verbs", "32_your_corpus", "33_your_text")


def list_notebooks() -> list[str]:
    """Return the sorted names, without suffix, of the numbered notebooks."""
    return sorted(path.stem for path in NOTEBOOKS.glob("[0-9][0-9]_*.ipynb"))


def list_dependencies(notebook: str) -> list[str]:
    """Return the notebooks that must run before `notebook` in a report.

    A summary depends on all other notebooks, and a notebook that calls `run.lexicon` depends on `LEXICON`.
    """
    if notebook in SUMMARIES:
        return [name for name in list_notebooks() if name not in SUMMARIES]
    called_functions = {ast.unparse(node.func) for node in _list_ast_nodes(notebook) if isinstance(node, ast.Call)}
    return [LEXICON] if notebook != LEXICON and "run.lexicon" in called_functions else []


def read_cells(notebook: str) -> list[dict[str, Any]]:
    """Return the cells of `notebook` as JSON objects, or raise `InputError` if there is no such notebook."""
    check_choice("notebook", notebook, [path.stem for path in NOTEBOOKS.glob("*.ipynb")])
    return json.loads((NOTEBOOKS / f"{notebook}.ipynb").read_bytes())["cells"]


def list_assigned_names(notebook: str) -> set[str]:
    """Return the variables that `notebook` assigns, excluding imports and parameters."""
    nodes = _list_ast_nodes(notebook)
    assigned_names = {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    imported_names = {node.asname or node.name for node in nodes if isinstance(node, ast.alias)}
    return assigned_names - imported_names - read_defaults(notebook).keys()


def read_defaults(notebook: str) -> dict[str, Any]:
    """Return the values in the `parameters` cell. A value that is not a literal, such as `Path(...)`, becomes ""."""
    [cell] = [cell for cell in read_cells(notebook) if "parameters" in cell["metadata"].get("tags", [])]
    defaults = {}
    for statement in ast.parse("".join(cell["source"])).body:
        if isinstance(statement, ast.Assign) and isinstance(target := statement.targets[0], ast.Name):
            try:
                defaults[target.id] = ast.literal_eval(statement.value)
            except ValueError:
                defaults[target.id] = ""
    return defaults


def _list_ast_nodes(notebook: str) -> list[ast.AST]:
    """Return the AST nodes of all code cells, after translating IPython magics to Python."""
    transformer = TransformerManager()
    nodes: list[ast.AST] = []
    for cell in read_cells(notebook):
        if cell["cell_type"] == "code":
            with suppress(SyntaxError):  # reported when the cell is executed
                nodes += ast.walk(ast.parse(transformer.transform_cell("".join(cell["source"]))))
    return nodes
