"""Stimuli as whole sentences, in each layout."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.stimuli.items import check_items, fill_candidates

FIRST, SECOND = "So she devoured the book.", "So she read the book."
LAYOUTS = {
    "two in a row": (f"Metaphorical;Literal\n{FIRST};{SECOND}", None),
    "one in each": (f"item,condition,sentence\n1,LIT,{SECOND}\n\n1,Metaphor,{FIRST}", None),
    "under text": (f"item,condition,text\n1,met,{FIRST}\n1,lit,{SECOND}", None),
    "with a context": (
        "item,condition,before,sentence\n1,m,So,she devoured the book.\n1,l,So,she read the book.",
        None,
    ),
    "marked": ("metaphorical,literal\nSo she <b>devoured</b> the book.,So she *read* the book.", None),
    "numbered": (f"sentencet1\tclasst1\tsentencet2\tclasst2\n{SECOND}\tliteral\t{FIRST}\tmetaphoric", None),
    "own headings": (f"Study 2\nFig,Control,literal\n{FIRST},{SECOND},x", "metaphorical=Fig, literal=control"),
    "the other way round": (f"A,B\n{FIRST},{SECOND}", {"A": "metaphorical", "B": "literal"}),
    "own conditions": (
        f"Set,Type,sentence\n1,B,{SECOND}\n1,A,{FIRST}",
        {"item": "Set", "condition": "Type", "metaphorical": "A", "literal": "B"},
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_item(layout, tmp_path):
    (tmp_path / "items.csv").write_text(LAYOUTS[layout][0])
    items = mp.read_items(tmp_path / "items.csv", LAYOUTS[layout][1])
    expected = ["1", "So she", "devoured", "read", "the book.", "devour / read"]
    assert items[["id", "before", "metaphorical", "literal", "after", "pair"]].to_numpy().tolist() == [expected]
    pd.testing.assert_frame_equal(mp.read_items(items), items)


SENTENCES = st.lists(st.sampled_from(["a", "b", "cd", "it's", ",", "(e)", "f-g", "7"]), max_size=6).map(" ".join)


@pytest.mark.slow
@given(SENTENCES, SENTENCES)
def test_the_slot_filled_gives_the_two_sentences_back_ordinarily_spaced(first, second):
    texts = [f"X {first} one".replace("  ", " "), f"X {second}".strip()]
    [item] = check_items(pd.DataFrame([texts], columns=["metaphorical", "literal"])).itertuples()
    assert [filled.text for filled in fill_candidates(item)] == [text.replace(" ,", ",") for text in texts]


def test_each_row_that_cannot_be_used_is_listed_with_its_cause(tmp_path):
    rows = [f"1,met,{FIRST}", f"1,lit,{SECOND}", "1,anomalous,So she sang the book.", "2,met,Alone.", ",lit,No item."]
    rows += ["3,met,The same.", "3,lit,the same", "4,met,*1984*", "4,lit,Fine."]
    (tmp_path / "items.csv").write_text("\n".join(["item,condition,sentence", *rows]))
    with pytest.warns(UserWarning, match="7 of the rows cannot be used") as caught:
        assert mp.read_items(tmp_path / "items.csv")["id"].tolist() == ["1"]
    causes = ["4: its condition 'anomalous'", "5: its item has no literal", "6: it names no item"]
    for cause in [*causes, "8: the two sentences have the same words", "9: the metaphorical sentence has no word"]:
        assert f"Row {cause}" in str(caught[0].message)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ("target=Verb", "no column named Verb"),
        ("itme=Set", "Did you mean 'item'"),
        ("Set", "`columns` must have the form"),
    ],
)
def test_a_wrong_heading_is_refused(columns, message):
    with pytest.raises(mp.InputError, match=message):
        mp.read_items(pd.DataFrame({"metaphorical": [FIRST], "literal": [SECOND]}), columns)


def test_what_belongs_to_an_item_may_stand_on_either_of_its_rows():
    rows = {"item": [1, 1, 2, 2], "condition": ["m", "l"] * 2, "sentence": ["We grasped it.", "We got it."] * 2}
    rows |= {"pair": ["a", "", "", "b"], "original": ["", "lit", "metaphor", "metaphor"], "ease": ["3", "", "", ""]}
    items = mp.read_items(pd.DataFrame(rows))
    assert items[["pair", "original"]].to_numpy().tolist() == [["a", "literal"], ["b", "metaphorical"]]
    assert items.filter(like="ease").to_dict("list") == {"ease_metaphorical": ["3", ""], "ease_literal": ["", ""]}


def fill_sentences(*rows):
    items = check_items(pd.DataFrame(rows, columns=["metaphorical", "literal"]))
    return [filled.text for item in items.itertuples() for filled in fill_candidates(item)]


@pytest.mark.parametrize(
    "sentences",
    [
        ["He exploded at her.", "He, however, shouted at her."],
        ["He, however, exploded at her.", "He shouted at her."],
        ["He exploded, and left.", "He shouted and left."],
        ["He exploded and left.", "He shouted, and left."],
        ["He exploded.", "He shouted at her."],
    ],
)
def test_punctuation_at_the_edge_of_the_slot_keeps_its_spacing(sentences):
    assert fill_sentences(sentences) == sentences


def test_spaces_before_punctuation_are_removed(faults):
    items = mp.read_items(faults / "stimuli" / "spaced_marks.csv")
    assert items["after"].tolist() == ["the book, then slept."] * 2
    assert fill_sentences(["We|ate|it|,|too|.", "We|read|it|,|too|."]) == ["We ate it, too.", "We read it, too."]


def test_offsets_refer_to_the_ordinarily_spaced_text():
    sentences = ["So , she *cut* costs , and cut .", "So , she *cut* bread , and cut ."]
    rows = {"item": 1, "condition": ["m", "l"], "before": "Well , yes .", "sentence": sentences}
    offsets = mp.read_items(pd.DataFrame(rows)).filter(regex="_(start|end)_metaphorical").iloc[0]
    # "Well, yes. So, she cut costs, and cut."
    assert offsets.tolist() == [19, 11, 38]


@pytest.mark.parametrize(
    "template",
    [
        "He/she {} his/her book.",
        "S/he {} books and/or papers.",
        "On 12/05/2024 we {} it.",
        "We {} 1/2 or 3/4 of it.",
    ],
)
@pytest.mark.parametrize("separator", [" ", " / ", "|"])
def test_a_slash_that_belongs_to_the_text_is_kept(template, separator):
    verbs = ["devoured", "read"]
    sentences = [template.replace(" {} ", f"{separator}{verb}{separator}") for verb in verbs]
    assert fill_sentences(sentences) == list(map(template.format, verbs))


def test_two_alternatives_in_a_file_of_one_row_are_no_regions():
    sentences = [f"The teacher/tutor {verb} the book/novel." for verb in ("devoured", "read")]
    assert fill_sentences(sentences) == sentences


def test_region_slashes_are_removed_beside_those_of_the_text():
    actual = fill_sentences(["He/she/devoured/his/her book.", "He/she/read/his/her book."])
    assert actual == ["He/she devoured his/her book.", "He/she read his/her book."]
