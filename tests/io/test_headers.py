"""The header is the true one, or the file is rejected with the cause."""

import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.io.verbs import read_verbs_table


@pytest.mark.parametrize(
    ("name", "expected_ids"),
    [
        ("header_codebook_first.xlsx", ["p1", "p2", "p3"]),
        ("header_line_in_cell.csv", ["e1", "e2", "e3"]),
        ("header_semicolons.csv", ["e1", "e2"]),
    ],
)
def test_a_codebook_or_a_part_of_a_cell_is_no_header(faults, name, expected_ids):
    assert mp.read_texts(faults / "tables" / name)["id"].tolist() == expected_ids


@pytest.mark.parametrize("name", ["header_line_in_cell.csv", "header_semicolons.csv"])
def test_nor_is_it_when_the_true_header_lacks_the_name(faults, tmp_path, name):
    (tmp_path / name).write_text((faults / "tables" / name).read_text().replace("group,text", "group,essay"))
    with pytest.raises(mp.InputError, match="no column named text"):
        mp.read_texts(tmp_path / name)


@pytest.mark.parametrize(
    ("read", "name"),
    [
        (mp.read_items, "header_stimuli_conditions.csv"),
        (mp.read_texts, "header_type_column.csv"),
        (read_verbs_table, "header_verbs_type.csv"),
    ],
)
def test_a_data_row_is_no_header(faults, read, name):
    with pytest.raises(mp.InputError, match=f"{name}: no column named .* Row 2 has such names, but row 1 above"):
        read(faults / "tables" / name)


def test_a_sheet_of_notes_is_no_list_of_verbs(faults):
    assert read_verbs_table(faults / "tables" / "verbs_notes_first.xlsx").cells["verb"].tolist() == [
        "grasp",
        "bury",
        "maul",
    ]


@pytest.mark.parametrize(
    ("content", "expected"),
    [("give up\nword\nbury", ["give up", "word", "bury"]), ("Study 2 verbs\n\nWord\nbury", ["bury"])],
)
def test_a_single_column_may_have_a_title_but_loses_no_value(tmp_path, content, expected):
    (tmp_path / "verbs.txt").write_text(content)
    assert read_verbs_table(tmp_path / "verbs.txt").cells["verb"].tolist() == expected


def test_two_sheets_with_the_columns_are_ambiguous(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as writer:
        for name in ("List A", "List B"):
            pd.DataFrame({"text": ["Hope sank."]}).to_excel(writer, sheet_name=name, index=False)
    with pytest.raises(mp.InputError, match="'List A', 'List B' all have the required columns"):
        mp.read_texts(tmp_path / "a.xlsx")
