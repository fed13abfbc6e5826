import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.io.spreadsheets import check_fits_excel, convert_numeric_columns, write_csv, write_workbook
from metaphoricity.io.verbs import read_verbs_table
from metaphoricity.report.export import append_columns
from metaphoricity.stimuli.items import fill_candidates, read_stimuli_table

PARTS = ["id", "before", "metaphorical", "literal", "after"]


@pytest.fixture
def write_file(tmp_path):
    def write(text, encoding="utf-8", name="mine.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ('text\nWell, can\'t we [grasp / understand] "it" [sic]?\n', "utf-8"),
        ('My study\r\n\r\n Text \r\n"Well, can\'t we [grasp/understand] ""it"" [sic]?"\r\n\r\n', "utf-8-sig"),
        ("ID;TEXT\n1;Well,\u00a0can’t  we [ grasp / understand ] “it” [sic]?\n", "cp1252"),
    ],
)
def test_a_slot_in_a_text_column(write_file, text, encoding):
    items = mp.read_items(write_file(text, encoding))
    assert items[PARTS].to_numpy().tolist() == [["1", "Well, can't we", "grasp", "understand", '"it" [sic]?']]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("text\nWe [a / b].\nWe grasp it.", "row 3: text 'We grasp it.' has no slot"),
        ("text\nWe [a / b / c].", "row 2: .* has no slot"),
        ("text\n[a / b] and [c / d]", "row 2: .* more than one slot"),
        ("text\nWe [get / Get] it.", "row 2: the two candidates are the same"),
        ("text\nWe [ / get] it.", "row 2: the metaphorical candidate has no word"),
        ("id,text\n007,We [a / b].\n007,I [a / b].", "row 3: its id is that of an earlier row"),
        ("text,original\nWe [a / b].,ironic", "row 2: original 'ironic' is not one of"),
        ("text,relation\nWe [a / b].,agent", "row 2: relation 'agent' is not one of"),
        ("text,before\nWe [a / b].,So", "give either text"),
        ("id,before,metaphorical\n1,We,grasp", "no column named literal"),
        ("text\n" + "a" * 200_000 + " [grasp / get]", "row 2: before is longer than 50,000"),
    ],
    ids=range(11),
)
def test_faulty_stimuli_name_file_row_and_cause(write_file, text, message):
    with pytest.raises(mp.InputError, match=f"mine.csv.*{message}"):
        mp.read_items(write_file(text))


@pytest.mark.parametrize(
    "text",
    [
        "She mis[read / understood] the signs.",
        "The well-[oiled / run] team won.",
        "She paused—[grasping / understanding] the idea—and left.",
        "She paused – [grasping / understanding] – and left.",
        "Keep [grasp / hold]ing it.",
        'He said " [grasp / get] " , twice.',
        "We must ([grasp / get]) it...[sic]",
        "Well...[grasp / get]/keep it.",
    ],
)
def test_a_text_is_scored_as_it_was_typed(text, tmp_path):
    items = mp.read_items(pd.DataFrame({"text": [text]}))
    items.to_csv(tmp_path / "saved.csv")
    for [item] in (items.itertuples(), mp.read_items(tmp_path / "saved.csv").itertuples()):
        assert [filled.text for filled in fill_candidates(item)] == [
            re.sub(r"\[(\w+) / (\w+)\]", n, text) for n in (r"\1", r"\2")
        ]


def test_false_slots(faults, write_file):
    with pytest.raises(mp.InputError, match="false_slot.csv, row 3: .* has no slot"):
        mp.read_items(faults / "false_slot.csv")
    with pytest.raises(mp.InputError, match=r"row 2: .* double brackets, as in \[\[grasp"):
        mp.read_items(faults / "slot_plus_he_she.csv")
    items = mp.read_items(
        write_file("text\nThen [he/she] [[grasped / got]] it.\nOn [12/05] I <b>[grasped / got]</b> *it*.")
    )
    assert items[PARTS[1:]].to_numpy().tolist() == [
        ["Then [he/she]", "grasped", "got", "it."],
        ["On [12/05] I", "grasped", "got", "it."],
    ]


@pytest.mark.parametrize(
    ("text", "verbs"),
    [
        ("Word\nsee\nmelt.", ["see", "melt."]),
        ("My own verbs\n\nterm\nsee", ["see"]),
        ('"","verb"\n"1","see"', ["see"]),
        ("Lemma,Set\nsee,a", ["see"]),
        ("word,verb\nsaw,see", ["see"]),
        ("see\nword\nterm\nmean", ["see", "word", "term", "mean"]),
        ("verb,rating\nsee,1\ntotal,4\nmean,3", ["see", "total", "mean"]),
        ("to grasp\ncope with\n1. give up", ["to grasp", "cope with", "1. give up"]),
    ],
)
def test_a_heading_is_no_verb_and_a_verb_is_no_heading(write_file, text, verbs):
    assert read_verbs_table(write_file(text)).cells["verb"].tolist() == verbs


@pytest.mark.parametrize(
    "text", ["see\nobey\nTotal", "verb;n\nsee;1\nobey;2\nmean;1,5", "Verb,n\nSee,1\nGo,2\nSum,3\nSD,1"]
)
def test_a_summary_row_is_refused(write_file, faults, text):
    for file in (write_file(text), faults / "total_row.csv"):
        with pytest.raises(mp.InputError, match="row [34]: verb .* looks like a summary"):
            mp.pom(file)


def test_an_old_excel_file_is_refused_by_name(write_file):
    with pytest.raises(mp.InputError, match="Save the table as .xlsx"):
        mp.read_items(write_file("\0\1", name="mine.xls"))


@pytest.mark.parametrize("text", ["null\n\ngive up\nTook\n", "Study 2\n\n Verbs ;Set\nnull;a\ngive up;a\nTook;b"])
def test_verbs_with_or_without_a_header(write_file, text):
    assert read_verbs_table(write_file(text)).cells["verb"].tolist() == ["null", "give up", "Took"]


@pytest.mark.parametrize("text", ["stem,set\nsee,a\n", "see, obey, take\nfind, keep, carry\n"])
def test_a_table_with_no_verb_column_is_not_taken_for_a_list(write_file, text):
    with pytest.raises(mp.InputError, match="no column named verb"):
        read_verbs_table(write_file(text))


def test_the_users_headings_and_cells_come_back_and_ours_give_way(write_file):
    original = read_stimuli_table(write_file("Item No;Text;Cloze score\n007;We [a / b].;1,5\n")).get_original()
    assert append_columns(original, pd.DataFrame({"cloze_score": [2.0]})).to_dict("records") == [
        {"Item No": "007", "Text": "We [a / b].", "Cloze score": "1,5", "cloze_score_computed": 2.0}
    ]


def test_csv_guards_formulas_but_leaves_signed_numbers_alone(tmp_path):
    cells = ["=SUM(A1)", "@x", "-2+3", "+A1", "-5", "-0,5", "-", "007"]
    write_csv(pd.DataFrame({"=head": cells}), tmp_path / "a.csv")
    assert pd.read_csv(tmp_path / "a.csv", dtype=str).to_dict("list") == {
        "'=head": ["'=SUM(A1)", "'@x", "'-2+3", "'+A1", "-5", "-0,5", "-", "007"]
    }


@given(st.lists(st.text("=+-@#N/A!07.e<$é", min_size=1), min_size=1, max_size=5))
def test_a_workbook_gives_text_back_as_text(tmp_path_factory, cells):
    write_workbook({"a": pd.DataFrame({"=head": cells})}, file := tmp_path_factory.mktemp("sheet") / "a.xlsx")
    [column] = openpyxl.load_workbook(file).active.columns
    assert [(cell.value, cell.data_type) for cell in column] == [(text, "s") for text in ["=head", *cells]]


def test_only_columns_of_plain_numbers_become_numbers():
    original = pd.DataFrame({"id": ["007", "8"], "list": ["1.1", "1.10"], "rating": ["-4.5", ""], "n": ["3", "12"]})
    converted = convert_numeric_columns(original)
    assert converted.iloc[0].tolist() == ["007", "1.1", -4.5, 3]
    assert converted.iloc[1].isna().tolist() == [False, False, True, False]


def test_a_cell_that_excel_would_cut_short_is_refused():
    with pytest.raises(mp.InputError, match="row 7: notes is longer"):
        check_fits_excel(read_verbs_table(pd.DataFrame({"verb": "see", "notes": ["a" * 32_768]}, [7])))
