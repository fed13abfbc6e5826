"""Hashes of the package's source as it was at import time, which a kernel keeps running after the files are edited."""

import ast
import functools
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from metaphoricity.utils.filesystem import hash_values

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_FILES = {
    ".".join(file.relative_to(_PACKAGE_DIRECTORY.parent).with_suffix("").parts).removesuffix(".__init__"): file
    for file in _PACKAGE_DIRECTORY.rglob("*.py")
    if file.stem.isidentifier()  # excludes editors' lock files, such as .#api.py
}
_MODIFICATION_TIMES = {module: file.stat().st_mtime_ns for module, file in _FILES.items()}
_SOURCES = {module: file.read_bytes() for module, file in _FILES.items()}
# These do not affect computed values, so editing them invalidates no cache entry.
_IGNORED_MODULES = {
    "metaphoricity",
    *(f"metaphoricity.utils.{name}" for name in ("cache", "filesystem", "progress", "errors")),
}
# The distributions behind an import name. The default is the distribution of the same name.
_DISTRIBUTIONS = {
    "sklearn": ["scikit-learn", "scipy"],
    "spacy": ["spacy", "thinc", "en_core_web_sm"],
    "transformers": ["transformers", "tokenizers"],
}


@functools.cache
def compute_fingerprint(module: str = "") -> str:
    """Return a hash of the source and library versions that `module` depends on. The default is the whole package."""
    sources = {name: _SOURCES[name].decode() for name in _find_dependencies(module) if name in _SOURCES}
    return hash_values(sources, get_library_versions(module))


@functools.cache
def get_library_versions(module: str = "") -> dict[str, str]:
    """Return the version of each distribution that `module` depends on. The default is the whole package."""
    versions = {}
    for library in {name.partition(".")[0] for name in _find_dependencies(module)}:
        for distribution in _DISTRIBUTIONS.get(library, [library]):
            with suppress(PackageNotFoundError):  # the standard library, or an optional dependency
                versions[distribution] = version(distribution)
    return dict(sorted(versions.items()))


def is_source_modified(module: str = "") -> bool:
    """Return whether a file that `module` depends on has changed since the package was imported.

    If so, a lazy import, a worker process or a reload may run code that `compute_fingerprint` does not describe.
    """
    return any(
        not _FILES[name].exists() or _FILES[name].stat().st_mtime_ns != _MODIFICATION_TIMES[name]
        for name in _find_dependencies(module) & _FILES.keys()
    )


@functools.cache
def _find_dependencies(module: str) -> set[str]:
    """Return `module` and its transitive imports. Imports of other packages are listed but not followed."""
    pending = [module] if module else list(_SOURCES)
    dependencies = set(pending)
    while pending:
        if (name := pending.pop()) in _SOURCES:
            new_names = _parse_imports(name) - _IGNORED_MODULES - dependencies
            dependencies |= new_names
            pending += new_names
    return dependencies


@functools.cache
def _parse_imports(module: str) -> set[str]:
    """Return the modules that `module` imports, including inside functions."""
    names = set()
    for node in ast.walk(ast.parse(_SOURCES[module])):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            submodules = {f"{node.module}.{alias.name}" for alias in node.names} & _SOURCES.keys()
            names |= {str(node.module), *submodules}
    return names
