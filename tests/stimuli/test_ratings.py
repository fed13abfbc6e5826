"""A user's own numbers for each condition."""

import openpyxl
import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.stimuli.ratings import extract_ratings, list_unpaired_numeric_columns

pytestmark = pytest.mark.slow

PAIRS = {"metaphorical": ["We grasped it."] * 2, "literal": ["We got it."] * 2}


def read_ratings(rows, **options):
    return extract_ratings(mp.read_items(pd.DataFrame(rows), **options), [])


@pytest.mark.parametrize(
    ("first", "second", "name"),
    [
        ("Ease_Met", "Ease_Lit", "ease"),
        ("metaphorical ease", "literal ease", "ease"),
        ("ease.m", "ease.l", "ease"),
        ("Ease (metaphorical)", "Ease (literal)", "ease"),
        ("EaseMet", "EaseLit", "ease"),
        ("ease_met_mean", "ease_lit_mean", "ease_mean"),
        ("met_ease_M", "lit_ease_M", "ease_m"),
        ("RT (ms) met", "RT (ms) lit", "rt_(ms)"),
    ],
)
@pytest.mark.parametrize("missing", ["", ".", "-", "NA"])
def test_a_rating_under_any_name_of_its_condition(first, second, name, missing):
    assert read_ratings(PAIRS | {second: ["3", "4"], first: ["1,5", missing]}).fillna(0).to_dict("list") == {
        name: [1.5, 3, 0, 4]
    }


def test_a_rating_under_the_users_own_names_for_the_conditions():
    columns = {"Fig": PAIRS["metaphorical"], "B": PAIRS["literal"], "ease_Fig": [1, 2], "B ease": [3, 4]}
    assert read_ratings(columns, columns="metaphorical=Fig, literal=B").to_dict("list") == {"ease": [1, 3, 2, 4]}


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (["4,282", "2,936", "1,494", "789"], "'4,282' is ambiguous. Write numbers without thousands"),
        (["1.234", "12.500", "987", "."], "'1.234' is ambiguous. Write numbers without thousands"),
        (["5", "12%", "0%", "40"], "'5' lacks the % sign"),
    ],
)
def test_numbers_on_two_scales_are_not_measured(cells, cause):
    with pytest.warns(UserWarning, match=f"n is not measured: item 1's {cause}"):
        assert "n" not in read_ratings(PAIRS | {"n_met": cells[:2], "n_lit": cells[2:]})


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["4,282", "1,494", "2,9", "789"], [4.282, 1.494, 2.9, 789]),
        (["4.282", "1.494", "2.9", "789"], [4.282, 1.494, 2.9, 789]),
        (["4.282", "1.494", "2", "7"], [4.282, 1.494, 2, 7]),
        (["50%", "0", "0.25", "100%"], [0.5, 0, 0.25, 1]),
    ],
)
def test_other_cells_may_settle_what_a_number_is(cells, numbers):
    assert read_ratings(PAIRS | {"n_met": cells[::2], "n_lit": cells[1::2]})["n"].tolist() == numbers


def test_numbers_that_are_not_compared_are_named():
    rows = {"item": [1, 1, 2, 2], "condition": ["m", "l"] * 2, "sentence": ["We *grasped* it.", "We got it."] * 2}
    items = mp.read_items(pd.DataFrame(rows | {"List": [1, 2, 2, 1], "cloze": 0, "ease": [1, 2, 3, 4], "by": "Al"}))
    assert (list(extract_ratings(items, [])), list_unpaired_numeric_columns(items)) == (["ease"], ["list", "cloze"])


def test_ids_keep_the_zeros_that_excel_shows_and_ratings_their_hidden_digits(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["id", "metaphorical", "literal", "n_met", "n_lit"])
    for row, (number, format_code) in enumerate([(1.1, "0.0"), (1.1, "0.00"), (7, "000")], 2):
        workbook.active.append([number, "We grasped it.", "We got it.", 1.23456, 2])
        workbook.active.cell(row, 1).number_format, workbook.active.cell(row, 4).number_format = format_code, "0.0"
    workbook.save(tmp_path / "items.xlsx")
    items = mp.read_items(tmp_path / "items.xlsx")
    assert (items["id"].tolist(), extract_ratings(items, [])["n"][0]) == (["1.1", "1.10", "007"], 1.23456)
