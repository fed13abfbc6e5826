"""Give tests and benchmarks the functions that a notebook defines."""

import ast
import json
from types import SimpleNamespace

from metaphoricity.utils.filesystem import CHECKOUT


def load_definitions(name):
    """Execute the imports, definitions, constants and parameters of `notebooks/<name>.ipynb`, and no analysis."""
    namespace = {"__name__": "__main__"}
    for cell in json.loads((CHECKOUT / "notebooks" / f"{name}.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            nodes = ast.parse("".join(cell["source"])).body
            if "parameters" not in cell["metadata"].get("tags", []):
                nodes = list(filter(is_definition, nodes))
            exec(compile(ast.Module(nodes), name, "exec"), namespace)
    return SimpleNamespace(**namespace)


def is_definition(node):
    if isinstance(node, ast.Assign):
        return all(ast.unparse(target).isupper() for target in node.targets)
    return isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef | ast.TypeAlias)
