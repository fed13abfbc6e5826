"""Validate a notebook's parameters, and detect changes to them during a run.

papermill only warns about an unknown name, passes a list as a string, and converts a numeric file name to a number.
"""

import copy
import os
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np
import yaml
from IPython import get_ipython
from IPython.display import display

from metaphoricity.report.notebooks import NOTEBOOKS, list_assigned_names, read_defaults
from metaphoricity.utils.errors import InputError, check_choice

if TYPE_CHECKING:
    from IPython.core.interactiveshell import ExecutionResult

type Parameters = dict[str, Any]

PROFILES = NOTEBOOKS / "params"
INPUT_PATH_SUFFIXES = ("_file", "corpus", "texts")  # of the names of parameters that take an input path
_PATH_SUFFIXES = (*INPUT_PATH_SUFFIXES, "_folder", "model", "models")
_RETIRED = {"judge_model": "the WordNet judgements are now labels", "masked_model": "novelty comes from the tagger"}
# An example element of each list parameter, since an empty default has no element type.
_LIST_ELEMENTS = {"predictors": "", "large_models": "", "measures": "", "match_on": "", "thresholds": 0.5}
_SESSION_KEY = "_metaphoricity_session"
_JUPYTERLAB_GLOBAL = "__session__"
_EDITOR_GLOBALS = {_JUPYTERLAB_GLOBAL, "__vsc_ipynb_file__"}
# JupyterLab binds `element` to the output's node. The delay lets "Run All Cells" finish its own scrolling.
_SCROLL_SCRIPT = 'setTimeout(() => element.scrollIntoView({block: "center"}), 300)'


def read_profile(name: str) -> Parameters:
    """Return the parameters in `PROFILES/<name>.yaml`, dropping retired ones with a warning."""
    check_choice("profile", name, sorted(path.stem for path in PROFILES.glob("*.yaml")))
    parameters = yaml.safe_load((PROFILES / f"{name}.yaml").read_text(encoding="utf-8")) or {}
    return {key: parameters[key] for key in _drop_retired_names(parameters)}


def _drop_retired_names(names: Iterable[str]) -> list[str]:
    current_names = []
    for name in names:
        if name in _RETIRED:
            warnings.warn(f"The parameter {name} has no effect any more: {_RETIRED[name]}.", stacklevel=1)
        else:
            current_names.append(name)
    return current_names


def _check_injected_names(defaults: Parameters, namespace: dict[str, Any]) -> None:
    """Reject unknown parameters. When papermill starts a notebook, every global of a basic type is a parameter."""
    basic_types = (str, int, float, list, type(None))
    injected_names = {name for name, value in namespace.items() if isinstance(value, basic_types) and name[0].islower()}
    # A complete profile may be passed to any notebook, although it includes parameters of other notebooks.
    profile_names: set[str] = set()
    for path in PROFILES.glob("*.yaml"):
        names = set(read_profile(path.stem))
        if len(names) > 1 and names <= injected_names:
            profile_names |= names
    for name in _drop_retired_names(sorted(injected_names - profile_names)):
        check_choice("parameter", name, defaults)


def coerce_parameters(defaults: Parameters, values: Parameters) -> Parameters:
    """Return each parameter in `defaults` with its entry in `values`, converted to the type of its default.

    `texts` may also be a list. It becomes a list of `Path` if its elements name existing files or directories, and
    otherwise a list of `str`, which are the texts themselves. Raises `InputError` if a value cannot be converted.
    """
    return {name: _coerce_parameter(name, values.get(name, default), default) for name, default in defaults.items()}


def _coerce_parameter(name: str, value: object, default: object) -> object:
    if name in _LIST_ELEMENTS:
        return [_coerce_scalar(name, element, _LIST_ELEMENTS[name]) for element in _convert_to_list(value)]
    if name == "texts" and isinstance(value, list | tuple):
        return _coerce_text_list(list(value))
    return _coerce_scalar(name, value, default)


def _convert_to_list(value: object) -> list[object]:
    if isinstance(value, str):
        return [part.strip(" '\"") for part in value.strip("[] ").split(",") if part.strip()]
    if isinstance(value, Iterable):
        return list(value)
    return [] if value is None else [value]


def _coerce_scalar(name: str, value: Any, default: Any) -> object:
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(default, str):
        value = _restore_string(name, value)
    elif isinstance(value, str):
        with suppress(yaml.YAMLError):
            value = yaml.safe_load(value)
    if type(value) is int and type(default) is float:
        return float(value)
    if type(value) is not type(default):
        raise InputError(f"The parameter {name} takes a value like {default!r}, not {value!r:.200}.")
    return value


def _restore_string(name: str, value: object) -> object:
    """Return the string that None, a path or a number stands for, and any other `value` unchanged."""
    if value is None:
        return ""
    if type(value) in (int, float) and name.endswith(_PATH_SUFFIXES):
        return _find_numeric_path(name, value)
    return str(value) if isinstance(value, PurePath) or type(value) is int else value


def _find_numeric_path(name: str, number: object) -> str:
    """Return the only file name in the working directory that papermill parses as `number`, such as 007 for 7."""
    # Comparing representations keeps 7 apart from 7.0, and matches NaN.
    matches = sorted(path.name for path in Path.cwd().iterdir() if repr(_parse_number(path.name)) == repr(number))
    if len(matches) == 1:
        return matches[0]
    if not matches and name == "results_folder" and isinstance(number, int):  # the run creates it
        return str(number)
    cause = f"could be any of {', '.join(matches)}" if matches else f"matches no file or directory in {Path.cwd()}"
    raise InputError(
        f"The parameter {name} was parsed as the number {number}, which {cause}. Pass the name as a string: "
        f'`-r {name} NAME` instead of `-p` with papermill, or "NAME" in quotes in a notebook or profile.'
    )


def _parse_number(text: str) -> float | None:
    for number_type in (int, float):
        with suppress(ValueError):
            return number_type(text)
    return None


def _coerce_text_list(elements: list[Any]) -> list[Path] | list[str]:
    for index, element in enumerate(elements):
        if not isinstance(element, str | PurePath):
            raise InputError(f"texts[{index}] must be a string or a Path, got {element!r:.60}.")
    # Unlike `Path`, `os.path` rejects "" and accepts a text that starts with "~".
    exists = [os.path.exists(os.path.expanduser(element)) for element in elements]  # noqa: PTH110, PTH111
    if all(exists):
        return [Path(element) for element in elements]
    if any(exists) or any(isinstance(element, PurePath) for element in elements):
        index = exists.index(False)
        raise InputError(
            f"texts must list either existing paths or texts, but it contains a path, "
            f"and texts[{index}]={str(elements[index])!r:.60} does not exist in {Path.cwd()}."
        )
    return elements


class Session:
    """The validated parameters of one run, kept consistent with a notebook's globals while cells are re-executed.

    Creating a session writes the coerced parameters to `namespace`, and invalidates its previous session.
    """

    def __init__(self, notebook: str, namespace: dict[str, Any]) -> None:
        self._shell = get_ipython()
        if self._shell and _JUPYTERLAB_GLOBAL in namespace:
            self._shell.events.register("post_run_cell", _scroll_to_error)  # IPython ignores a repeated registration
        self._defaults = read_defaults(notebook)
        self._computed_names = list_assigned_names(notebook)
        self._namespace = namespace
        self._changed_subject = ""
        previous_session = namespace.get(_SESSION_KEY)
        if not previous_session and _EDITOR_GLOBALS.isdisjoint(namespace):
            _check_injected_names(self._defaults, namespace)
        self.parameters = coerce_parameters(self._defaults, namespace)
        if previous_session:
            previous_session._discard_results()
        namespace.update(copy.deepcopy(self.parameters) | {_SESSION_KEY: self})
        if self._shell:
            self._shell.events.register("post_run_cell", self._detect_changes)

    def check_unchanged(self) -> None:
        """Raise `InputError` if a parameter has changed since the session began, or another session replaced it."""
        self._detect_changes()
        if self._changed_subject:
            raise InputError(
                f"{self._changed_subject} changed after this run began. Run all cells again, from the top."
            )

    def _detect_changes(self, _result: ExecutionResult | None = None) -> None:
        """Record the first changed parameter. This runs after every cell, to catch a value that is later restored."""
        for name, value in self.parameters.items():
            if self._has_value(name, value):
                self._namespace[name] = copy.copy(value)  # re-executing the parameters cell undoes the coercion
            elif not self._changed_subject:
                self._changed_subject = f"The parameter {name}"

    def _has_value(self, name: str, expected: object) -> bool:
        default = self._defaults[name]
        try:
            return _coerce_parameter(name, self._namespace.get(name, default), default) == expected
        except InputError:
            return False

    def _discard_results(self) -> None:
        """Delete the run's variables, so that skipping a cell cannot carry stale results into the next run."""
        self._changed_subject = "The run"
        if self._shell:
            self._shell.events.unregister("post_run_cell", self._detect_changes)
        for name in self._computed_names:
            self._namespace.pop(name, None)


def _scroll_to_error(result: ExecutionResult | None) -> None:
    """Scroll a failed cell's output into view, because "Run All Cells" leaves JupyterLab at the last cell."""
    if result and not result.success:
        display({"application/javascript": _SCROLL_SCRIPT}, raw=True)
