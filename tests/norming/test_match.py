from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import metaphoricity as mp
from metaphoricity.norming.balance import (
    classify_measures,
    compare_conditions,
    format_balance_table,
    rank_items_by_imbalance,
)
from metaphoricity.norming.matching import compute_pooled_sd, find_best_subset


def make_measures(metaphorical, literal):
    sides = {"metaphorical": pd.DataFrame(metaphorical), "literal": pd.DataFrame(literal)}
    return pd.concat(sides, names=["condition", "id"]).add_prefix("m").reset_index()


@pytest.mark.parametrize("seed", range(12))
def test_the_match_is_as_good_as_brute_force(seed):
    random = np.random.default_rng(seed)
    size, (first, second) = 2 + seed % 4, random.normal(size=(2, 11, 1 + seed % 3)) * [1, 50, 0.1][: 1 + seed % 3]
    differences = (first - second) / np.sqrt((first.var(axis=0, ddof=1) + second.var(axis=0, ddof=1)) / 2)

    def compute_largest_difference(rows):
        return max(0.01, np.abs(differences[list(rows)].mean(axis=0)).max())

    table = make_measures(first, second)
    selected = mp.match(table, list(table.columns[2:]), size)
    assert len(selected) == 2 * size and selected.index.is_monotonic_increasing
    assert compute_largest_difference(set(selected["id"])) == pytest.approx(
        min(map(compute_largest_difference, combinations(range(11), size))), abs=2e-4
    )


def test_of_sets_with_equal_means_the_one_with_the_closest_items_wins():
    assert set(mp.match(make_measures([9, 1, 5, 5], [1, 9, 5, 5]), "m0", 2)["id"]) == {2, 3}


def test_a_thousand_items_are_matched_to_a_hundredth_of_a_standard_deviation():
    first, second = np.random.default_rng(0).normal(size=(2, 1000, 4))
    selected = mp.match(make_measures(first + 0.8, second), ["m0", "m1", "m2", "m3"], 200)
    assert selected.drop(columns="id").groupby("condition").mean().diff().abs().max(axis=None) < 0.011


def test_an_item_that_lacks_a_measure_is_not_picked_and_a_file_will_do(tmp_path):
    make_measures([1, np.nan, 3, 9], [1, 2, 4, 1]).to_csv(tmp_path / "m.csv", sep=";", decimal=",", index=False)
    with pytest.warns(UserWarning, match="1 cannot be picked: 1 without m0"):
        assert set(mp.match(tmp_path / "m.csv", ["M0"], 2)["id"]) == {0, 2}
    for on, size, message in [
        ("m0", 4, "from 1 to the 3 items"),
        ("m1", 1, "Unknown measure"),
        ([], 1, "at least one"),
    ]:
        with pytest.raises(mp.InputError, match=message):
            mp.match(tmp_path / "m.csv", on, size)


def test_the_balance_is_scipys():
    first, second = np.random.default_rng(1).normal(size=(2, 30))
    row = compare_conditions(pd.DataFrame({"m": first}), pd.DataFrame({"m": second}), pd.Series({"m": 2.0}), 0.3).loc[
        "m"
    ]
    differences = first - second
    one_sided = [stats.ttest_1samp(differences, *test) for test in [(-0.6,), (0.6,)]]
    assert row["equivalence_p"] == pytest.approx(max(test.pvalue / 2 for test in one_sided))
    assert row[["difference_low", "difference_high"]].tolist() == pytest.approx(
        stats.ttest_rel(first, second).confidence_interval()
    )
    assert row[["d", "literal_sd"]].tolist() == pytest.approx([differences.mean() / 2, second.std(ddof=1)])


def test_the_items_that_spoil_the_balance():
    actual = rank_items_by_imbalance(pd.DataFrame({"a": [3.0, 0, 0], "b": [0, 0, 0]}, list("xyz")))
    assert actual.reset_index().to_numpy().tolist() == [["x", "a", 3, 1]]  # without x, the mean of 1 falls to 0


def test_thousands_of_items_are_matched_by_solving_only_for_the_uncertain_ones():
    """Any 1,500 of the first 2,000 whose signs cancel are best, and the others lie far off."""
    differences = np.r_[np.tile([1.0, -1.0], 1000), np.tile([3.0, -2.0, 5.0], 1000)][:, None]
    selected = find_best_subset(differences, 1500)
    assert (len(selected), selected.max() < 2000, abs(differences[selected].mean()) <= 0.01 + 1e-9) == (
        1500,
        True,
        True,
    )


def test_counts_are_matched_by_their_logarithms():
    """0 against 9 is the smaller difference, and 999 against 1,099 the smaller ratio."""
    table = make_measures([0, 999, 9], [9, 1099, 999]).rename(columns={"m0": "argument_count"})
    assert set(mp.match(table, "argument_count", 1)["id"]) == {1}


def test_conditions_that_never_overlap_are_not_called_equivalent():
    first = pd.DataFrame({"cloze": 0.0, "same": 3.0, "rt": [0.003, 0.004, 0.005]})
    second = pd.DataFrame({"cloze": 0.2, "same": 3.0, "rt": [0.005, 0.003, 0.004]})
    table = compare_conditions(first, second, compute_pooled_sd(first, second), 0.3)
    assert [names.tolist() for names in classify_measures(table, 0.3).values()] == [["same"], ["cloze"], ["rt"]]
    formatted = format_balance_table(table)
    assert (formatted["d"].tolist()[:2], formatted.at["rt", "Literal"]) == (["", "0.00"], "0.0040 (0.0010)")


def test_an_unproved_optimum_is_reported(monkeypatch):
    monkeypatch.setattr("metaphoricity.norming.matching._MAX_NODES", 1)
    with pytest.warns(UserWarning, match="not proved optimal"):
        assert len(find_best_subset(np.random.default_rng(0).normal(size=(40, 6)), 6)) == 6


def test_an_id_keeps_its_trailing_zero(tmp_path):
    (tmp_path / "m.csv").write_text("id,condition,m0\n1.10,met,1\n1.10,lit,1\n1.2,met,9\n1.2,lit,2\n")
    assert mp.match(tmp_path / "m.csv", "m0", 1)["id"].tolist() == ["1.10", "1.10"]


def test_a_comma_before_three_digits_is_ambiguous_beside_a_whole_number(tmp_path):
    (tmp_path / "m.csv").write_text("id;condition;m0\n1;met;7\n1;lit;1,250\n")
    with pytest.raises(mp.InputError, match="'1,250' is ambiguous"):
        mp.match(tmp_path / "m.csv", "m0", 1)
