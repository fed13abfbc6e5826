"""A text progress bar that updates rarely enough for a log or a saved notebook."""

import warnings
from collections.abc import Iterable

from tqdm import tqdm

# Libraries that import tqdm.auto emit this warning in a notebook if ipywidgets is not installed.
warnings.filterwarnings("ignore", "IProgress not found")


def track_progress(description: str, total: int, steps: Iterable[object] | None = None, unit: str = "it") -> tqdm:
    """Return a bar that appears after 2 seconds. Iterate over it to get `steps`, or call its `update`."""
    return tqdm(steps, description, total, mininterval=5, delay=2, unit=unit, unit_scale=unit == "B", ncols=100)
