"""The errors that a user can act on, and the argument checks that raise them."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib.util import find_spec

import pandas as pd


class _UserFacingError(Exception):
    def _render_traceback_(self) -> list[str]:
        """Make Jupyter show the message without a traceback."""
        return [f"{type(self).__name__}: {self}"]


class InputError(_UserFacingError, ValueError):
    """A file, table or parameter is invalid."""


class Unavailable(_UserFacingError, RuntimeError):
    """A dataset, model or package cannot be obtained, or the cache cannot be written."""


class FormatError(ValueError):
    """A parser found malformed text. The caller that knows the file converts this to an `InputError`."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause

    def format_message(self, file: str, first_line: int = 1) -> str:
        """Return the message for a text that starts at line `first_line` of `file`."""
        return f"{file}, line {first_line + self.line - 1}: {self.cause}."


def check_choice(name: str, value: object, allowed: Iterable[str]) -> None:
    """Raise `InputError`, suggesting the closest match, if `value` of the parameter `name` is not in `allowed`."""
    allowed = list(allowed)
    if value not in allowed:
        matches = get_close_matches(str(value), allowed, n=1)
        hint = f" Did you mean {matches[0]!r}?" if matches else ""
        raise InputError(f"Unknown {name} {value!r}.{hint} Choose from: {', '.join(allowed)}.")


def check_strings(name: str, values: str | Iterable[str]) -> list[str]:
    """Return one string or an iterable of strings as a list. Otherwise raise `InputError` for the parameter `name`."""
    if isinstance(values, pd.DataFrame):
        raise InputError(f"{name} must be strings, got a DataFrame. Pass one column of it.")
    strings = [values] if isinstance(values, str) else list(values)
    if invalid_values := [value for value in strings if not isinstance(value, str)]:
        raise InputError(f"{name} must be strings, got {invalid_values[0]!r}.")
    return strings


def check_gensim() -> None:
    """Raise `Unavailable` if the optional dependency gensim is not installed."""
    if find_spec("gensim") is None:
        raise Unavailable("Word vectors need gensim, on Python 3.14. Run: conda install -c conda-forge gensim")
