"""Which marked words are targets, and which only a title or stress."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.nlp.spans import strip_target_marks
from metaphoricity.stimuli.items import check_items

# Each is the text before the slot, the two candidates and the text after; then the two targets.
EXPECTED_TARGETS = {
    "He |devoured|read| _War and Peace_.": "devoured read",
    "He |devoured|read| *Crime & Punishment.*": "devoured read",
    "He |devoured|read| <i>1984</i> at once.": "devoured read",
    "He |devoured|read| *Emma*.": "devoured read",
    "He |*devoured*|*read*| _War and Peace_.": "devoured read",
    "_Hamlet_ |gripped|interested| her.": "gripped interested",
    "She devoured |_Emma_|the cake|.": "devoured devoured",
    "I *never* |grasped|got| it.": "grasped got",
    "I *never* |*grasped*|<b>got</b>| it.": "grasped got",
    "She *quickly* |grasped|understood| the idea.": "grasped understood",
    "She met an *old* friend. Then she |grasped|understood| why.": "grasped understood",
    "He *really* is a |shark|crook|.": "shark crook",
    "He |*devoured*|*read*| the *book*.": "devoured read",
    "She |***devoured***|**_read_**| it.": "devoured read",
    "<i>She |devoured|read| the book.</i>": "devoured read",
    "He |planted|had| an *idea*.": "idea idea",
    "|My boss|The emperor| is *Napoleon*.": "Napoleon Napoleon",
    "A |*sharp* mind|sharp knife| helps.": "sharp sharp",
    "She cut cake and *cut* |costs|bread|.": "cut cut",
    "He |<b>spilled</b> <b>the</b> <b>beans</b>|<b>told</b> all|.": "spilled the beans told",
}
LAYOUTS = {
    "sentences": lambda before, first, second, after: {
        "metaphorical": before + first + after,
        "literal": before + second + after,
    },
    "slot": lambda before, first, second, after: {"text": f"{before}[{first} / {second}]{after}"},
    "parts": lambda *parts: dict(zip(["before", "metaphorical", "literal", "after"], parts, strict=True)),
}


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_title_or_stress_is_no_target_in_any_layout(layout):
    actual = mp.measure(mp.read_items(pd.DataFrame(LAYOUTS[layout](*text.split("|")) for text in EXPECTED_TARGETS)), [])
    assert actual.groupby("id", sort=False)["word"].agg(" ".join).tolist() == list(EXPECTED_TARGETS.values())
    assert not actual["sentence"].str.contains("[<*_]").any()


def test_a_shared_mark_beside_a_differing_verb_is_noted_whichever_is_taken():
    texts = ["He [planted / had] an *idea*.", "He [devoured / read] the *old* book."]
    assert mp.measure(pd.DataFrame({"text": texts}), [])["notes"][::2].tolist() == [
        "idea was taken for the target, though only the verb differs",
        "old was taken for stress or a title. If it is the target, name it in a target column",
    ]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_target_column_goes_before_a_mark(layout):
    rows = {
        "He |devoured|read| _War and Peace_.": ("War and Peace", "War and Peace"),
        "She *quickly* |grasped|understood| it.": ("quickly", "quickly"),
        "He devoured the |*book*|*cake*|.": ("devour", "devoured"),
        "It *drained* the drain |slowly|fully|.": ("drain", "drained"),
    }
    items = pd.DataFrame(LAYOUTS[layout](*text.split("|")) | {"target": named} for text, (named, _) in rows.items())
    assert mp.measure(mp.read_items(items), [])["word"][::2].tolist() == [word for _, word in rows.values()]


@pytest.mark.parametrize("text", ["*She goed and *he eated.", "f*ck and sh*t", "2*3*4", "a ___ or ___", "my_own_file"])
def test_other_stars_and_underscores_stay(text):
    assert strip_target_marks(text) == text


TOKENS = st.lists(st.sampled_from(["*", "_", "<b>", "</b>", " ", " ", "up", "Cd", "not", ".", "7"]), max_size=7)


@pytest.mark.slow
@given(st.sampled_from(list(LAYOUTS)), TOKENS.map("".join), TOKENS.map("".join), TOKENS.map("".join))
def test_items_read_again_stay_as_they_are_however_they_were_marked(layout, before, inside, after):
    items = check_items(pd.DataFrame([LAYOUTS[layout](f"We {before} ", f"ate {inside}", "*read*", f" {after} it")]))
    reread = check_items(items)
    pd.testing.assert_frame_equal(reread.filter(like="target"), items.filter(like="target"))
