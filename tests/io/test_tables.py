"""Workbooks as people keep them, R's files, and frames that must meet the same checks."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.io import word_tables
from metaphoricity.io.spreadsheets import write_csv
from metaphoricity.io.verbs import read_verbs_table
from metaphoricity.io.word_tables import read_concreteness, read_counts, read_emotions

COUNTS = pd.DataFrame({"verb": ["see"], "subject": "", "object": "cat", "count": 2})
EMOTIONS = pd.DataFrame({"word": ["war"], "valence": 9} | dict.fromkeys(word_tables.EMOTIONS, 2))


def test_rs_na_is_an_empty_cell(faults):
    items = mp.read_items(faults / "r_na_items.csv")
    assert set(items["after"]) == set(items["argument"]) == {""}
    assert read_counts(faults / "r_na_counts.csv").to_numpy().tolist() == [
        ["chase", "", "cat", 3],
        ["rise", "price", "", 2],
    ]
    assert read_counts(COUNTS.assign(subject="null", object="nan")).iloc[0].tolist() == ["see", "null", "nan", 2]


@pytest.mark.slow
def test_workbooks(faults):
    assert read_concreteness(faults / "error_cell.xlsx")["word_class"].tolist() == ["", "noun"]
    assert mp.read_items(faults / "hidden_sheet.xlsx")["id"].tolist() == ["new"]
    assert mp.read_items(faults / "merged_before.xlsx")["before"].tolist() == ["It was hard. She"] * 2
    assert mp.read_items(faults / "x000D.xlsx")["before"][0] == "It was hard. She"
    original = read_verbs_table(faults / "true_and_1.xlsx").get_original()
    assert original[["rating", "flag"]].to_numpy().tolist() == [["1", "True"], ["0", "1"], ["2", "0"], ["3", "False"]]


def test_a_cell_with_no_value_to_read_is_refused(faults, tmp_path):
    with pytest.raises(mp.InputError, match="formula_not_cached.xlsx, row 3: the formula in B3 has no value"):
        mp.read_items(faults / "formula_not_cached.xlsx")
    book = openpyxl.load_workbook(faults / "x000D.xlsx")
    book.active["E3"] = "#REF!"
    book.save(tmp_path / "broken.xlsx")
    with pytest.raises(mp.InputError, match="row 3: after '#REF!' is a spreadsheet's error"):
        mp.read_items(tmp_path / "broken.xlsx")


def test_one_stray_byte_garbles_nothing(faults):
    assert mp.read_items(faults / "mixed_encoding.csv")["before"].tolist() == ["She didn't", "The café"]


def test_the_words_of_a_lexicon(faults):
    assert read_emotions(faults / "emotions_index_first.csv")["word"].tolist() == ["war"]
    assert read_emotions(faults / "emotions_cased.tsv").to_numpy().tolist() == [["war", 1, 4, 4, 4, 3]]
    numbered = EMOTIONS.rename(columns={"word": "entry"}).reset_index()
    for frame in (EMOTIONS.set_index("word").rename_axis(None), numbered):
        assert read_emotions(frame).to_numpy().tolist() == [["war", 2, 2, 2, 2, 2]]


@pytest.mark.parametrize(
    ("read", "frame", "cause"),
    [
        (read_counts, COUNTS.drop(columns="count"), "no column named count"),
        (read_counts, COUNTS.assign(count=np.nan), "count '' is not a number"),
        (read_counts, COUNTS.assign(count="many"), "count 'many' is not a number"),
        (read_counts, COUNTS.assign(count=-1), "is not between"),
        (read_counts, COUNTS.assign(count=1.5), "not a whole number"),
        (read_counts, COUNTS.assign(verb=None), "verb '' is empty"),
        (read_emotions, EMOTIONS.drop(columns="fear"), "no column named fear"),
        (read_emotions, EMOTIONS.assign(joy=np.nan), "joy '' is not a number"),
        (read_emotions, EMOTIONS.drop(columns="word"), "which column holds the words"),
        (read_concreteness, pd.DataFrame({"word": ["a", "b", "Total"], "concreteness": [1, 2, 3]}), "summary"),
        (read_concreteness, EMOTIONS.assign(concreteness="high"), "'high' is not a number"),
        (read_verbs_table, pd.DataFrame({"verb": ["see", "verb"], "set": ["a", "set"]}), "begins the header again"),
    ],
)
def test_a_frame_is_refused_as_its_file_is(tmp_path, read, frame, cause):
    frame.to_csv(tmp_path / "table.csv", index=False)
    for source in (frame, tmp_path / "table.csv"):
        with pytest.raises(mp.InputError, match=cause):
            read(source)


def test_a_frame_is_read_as_its_file_is():
    messy = pd.DataFrame({"Verb": [" See", "see", None], "SUBJECT": np.nan, "object": ["Cat", "cat", None]}, [7, 7, 8])
    assert read_counts(messy.assign(count=["1", "1,0", None])).equals(COUNTS)


def test_text_that_our_csv_guards_comes_back_as_it_was(tmp_path):
    table = pd.DataFrame({"verb": "see", "notes": ["=SUM(A1)", "- Hello", "'tis", "-5"]})
    write_csv(table, tmp_path / "table.csv")
    assert read_verbs_table(tmp_path / "table.csv").get_original().equals(table)
