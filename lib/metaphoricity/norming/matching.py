"""`mp.match`: select the items whose two conditions have the closest means."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from metaphoricity.io.spreadsheets import convert_numeric_columns
from metaphoricity.io.tables import Source, Table, normalize_heading
from metaphoricity.stimuli.sentence_pairs import CONDITIONS, SIDES
from metaphoricity.utils.errors import InputError, check_choice, check_strings

if TYPE_CHECKING:
    from scipy.optimize import OptimizeResult

MAX_ITEMS = 20_000
_NEGLIGIBLE_DIFFERENCE = 0.01  # between the conditions' means, in standard deviations
_MEAN_WEIGHT = 1e4  # the cost of a difference between means, relative to that of one item's difference
_MAX_INTEGER_VARIABLES = 1000
_TIMEOUT_SECONDS = 60
_MAX_NODES = 300  # unlike a timeout, a node limit gives the same result on any machine


def match(measures: Source, on: Sequence[str], size: int) -> pd.DataFrame:
    """Select the `size` items whose conditions have the closest means on the measures in `on`.

    The selection minimizes the largest absolute difference between the means, in pooled standard deviations. Among
    selections that bring it below 0.01, it has the smallest differences within items.

    Parameters
    ----------
    measures : DataFrame, str or Path
        A row for each item and condition, with the columns `id` (or `item`) and `condition`, as `measure` returns.
    on : str or sequence of str
        Numeric columns of `measures`. `argument_count` is matched as log10(count + 1).
    size : int
        The number of items to select.

    Returns
    -------
    DataFrame
        The selected items' rows, in their original order and with all their columns.

    Raises
    ------
    InputError
        If `on` is empty or names no numeric column, a row lacks or repeats its id and condition, there are more than
        20,000 items, or `size` is not between 1 and the number of items that have every measure.

    Warns
    -----
    UserWarning
        If items are excluded because they lack a measure, or the solver stops before it proves the selection optimal.
    """
    table = Table(measures, ["id", "condition"], {"item": "id"}, name="The measures")
    names = list(dict.fromkeys(map(normalize_heading, check_strings("Measures", on))))
    metaphorical, literal = map(rescale_counts, _read_conditions(table, names))
    differences = _drop_incomplete_items(compute_standardized_differences(metaphorical, literal), size)
    selected_ids = differences.index[find_best_subset(differences.to_numpy(), size)]
    is_selected = table.read_text("id").isin(selected_ids).to_numpy()
    if not isinstance(measures, pd.DataFrame):
        return convert_numeric_columns(table.get_original())[is_selected]
    has_empty_rows = len(measures) != len(is_selected)  # which `Table` drops
    return (table.get_original() if has_empty_rows else measures)[is_selected]


def _read_conditions(table: Table, names: Sequence[str]) -> list[pd.DataFrame]:
    """Return the metaphorical and the literal values of the measures in `names`, each indexed by every id."""
    if not names:
        raise InputError("`on` must name at least one measure.")
    for name in names:
        check_choice("measure", name, table.cells.columns.drop(["id", "condition"]))
    keys = pd.DataFrame({"condition": table.read_labels("condition", CONDITIONS), "id": table.read_text("id")})
    table.raise_for_rows(keys["condition"].isna() | (keys["id"] == ""), None, "its id or its condition is empty")
    table.raise_for_rows(keys.duplicated(), None, "its id and condition are those of an earlier row")
    if len(ids := keys["id"].unique()) > MAX_ITEMS:
        raise InputError(f"`measures` has {len(ids):,} items, which exceeds the limit of {MAX_ITEMS:,}.")
    values = pd.DataFrame({name: table.read_numbers(name, optional=True) for name in names}).set_axis(keys["id"])
    return [values[(keys["condition"] == side).to_numpy()].reindex(ids) for side in SIDES]


def _drop_incomplete_items(differences: pd.DataFrame, size: int) -> pd.DataFrame:
    """Return the items that have every measure, and warn of the others. There must be at least `size`."""
    complete = differences.dropna()
    missing = ", ".join(f"{count:,} without {name}" for name, count in differences.isna().sum().items() if count)
    if not isinstance(size, int | np.integer) or not 1 <= size <= len(complete):
        maximum = f"the {len(complete):,} items that have every measure in both conditions"
        raise InputError(f"`size` must be an integer from 1 to {maximum}, got {size!r}. {missing}".strip())
    if missing:
        excluded_count = len(differences) - len(complete)
        warnings.warn(f"Of {len(differences):,} items, {excluded_count:,} cannot be picked: {missing}.", stacklevel=3)
    return complete


def rescale_counts(values: pd.DataFrame) -> pd.DataFrame:
    """Replace `argument_count` with log10(count + 1), so that one outlier does not inflate the standard deviation."""
    return values.assign(**np.log10(values.filter(["argument_count"]).astype(float) + 1))


def compute_pooled_sd(metaphorical: pd.DataFrame, literal: pd.DataFrame) -> pd.Series:
    """Return each measure's pooled within-condition standard deviation, or NaN if it is 0 or undefined."""
    is_complete = metaphorical.notna() & literal.notna()
    pooled = np.sqrt((metaphorical[is_complete].var() + literal[is_complete].var()) / 2)
    return pooled.where(pooled > 1e-12)


def compute_standardized_differences(metaphorical: pd.DataFrame, literal: pd.DataFrame) -> pd.DataFrame:
    """Return each item's differences in pooled SDs. A measure with no SD gives 0, since no selection affects it."""
    return (metaphorical - literal) / compute_pooled_sd(metaphorical, literal).fillna(np.inf)


class _LinearProgram(NamedTuple):
    """Minimize `costs @ x` subject to `constraints @ x <= 0` and `is_item @ x == size`.

    There is a 0-1 variable for each item, and a last one that bounds the absolute summed difference of every measure.
    """

    costs: np.ndarray
    constraints: np.ndarray
    is_item: np.ndarray
    bounds: np.ndarray
    size: int

    def solve(self, free: np.ndarray, fixed: np.ndarray, **settings: object) -> OptimizeResult:
        """Solve for the variables at the indices `free`. `fixed` has the others' values, and 0 for those."""
        from scipy.optimize import linprog

        return linprog(
            self.costs[free],
            A_ub=self.constraints[:, free],
            b_ub=-self.constraints @ fixed,
            A_eq=[self.is_item[free]],
            b_eq=[self.size - self.is_item @ fixed],
            bounds=self.bounds[free],
            **settings,
        )


def find_best_subset(differences: np.ndarray, size: int) -> np.ndarray:
    """Return the indices of the `size` rows of `differences` (items by measures) that `match` selects."""
    item_count = len(differences)
    program = _build_program(differences, size)
    relaxed = program.solve(np.arange(item_count + 1), np.zeros(item_count + 1))

    # The relaxation fixes all but the most uncertain items, which the integer solver decides.
    free = np.r_[_find_uncertain_items(relaxed), item_count]
    values = relaxed.x.round()
    values[free] = 0
    options = {
        "mip_max_nodes": _MAX_NODES if item_count > 30 else 100_000,
        "mip_rel_gap": 1e-5,
        "presolve": False,
        "time_limit": _TIMEOUT_SECONDS,
    }
    solution = program.solve(free, values, integrality=program.is_item[free], options=options)
    values[free] = relaxed.x[free] if solution.x is None else solution.x
    indices = np.sort(np.argsort(-values[:-1], kind="stable")[:size])

    largest_difference, lower_bound = np.abs(differences[indices].mean(axis=0)).max(), relaxed.x[-1] / size
    is_proved = solution.status == 0 and item_count <= _MAX_INTEGER_VARIABLES
    if not is_proved and largest_difference > lower_bound + 0.001:
        warnings.warn(
            f"This match is the best that the solver found within its limits, and is not proved optimal: its largest "
            f"difference is {largest_difference:.3f} standard deviations, against a lower bound of {lower_bound:.3f}.",
            stacklevel=3,
        )
    return indices


def _build_program(differences: np.ndarray, size: int) -> _LinearProgram:
    item_count, measure_count = differences.shape
    return _LinearProgram(
        costs=np.r_[np.abs(differences).mean(axis=1), _MEAN_WEIGHT],
        constraints=np.column_stack([np.vstack([differences.T, -differences.T]), -np.ones(2 * measure_count)]),
        is_item=np.r_[np.ones(item_count), 0],
        bounds=np.array([*[(0, 1)] * item_count, (_NEGLIGIBLE_DIFFERENCE * size, np.inf)]),
        size=size,
    )


def _find_uncertain_items(relaxed: OptimizeResult) -> np.ndarray:
    """Return the indices of the items with fractional values, and then of those with the smallest reduced costs."""
    is_integral = np.isclose(relaxed.x, relaxed.x.round())
    reduced_costs = np.abs(relaxed.lower.marginals + relaxed.upper.marginals)
    ranking = np.argsort((reduced_costs + is_integral)[:-1], kind="stable")
    return np.sort(ranking[:_MAX_INTEGER_VARIABLES])
