import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from metaphoricity.choice import hypotheses
from metaphoricity.choice.features import compute_preceding_metaphor_share
from metaphoricity.datasets.catalogue import load_dataset

PAIRS = pd.DataFrame(
    [("devour / read", "devour", "read", "book", "object"), ("lie / be", "lie", "be", "fate", "subject")],
    columns=["pair", "verb_metaphorical", "verb_literal", "argument", "relation"],
)
CONTEXT = "The rain fell on the town all through the week, and nobody in the small house had any wish to go out. "


@pytest.fixture(scope="module")
def notebook(load_notebook):
    return load_notebook("build/scores")


def test_a_use_gets_the_other_verb_in_the_same_form(notebook, tmp_path):
    usable = ["She has devoured the long books.", "We were reading a book.", "Their fates were in his hands."]
    unusable = ["The book was on the desk, and he read the paper.", "They read out the book."]
    text = "He read a book. " + "".join(f"{CONTEXT}{use} " for use in [*usable, *unusable])
    (tmp_path / "a.txt").write_text(text)
    uses = notebook.mine_uses({"novels": [tmp_path / "a.txt"]}, PAIRS)
    assert uses[["original", "metaphorical", "literal", "after"]].to_numpy().tolist() == [
        ["metaphorical", "devoured the long books", "read the long books", "."],
        ["literal", "devouring a book", "reading a book", "."],
        ["literal", "fates lay", "fates were", "in his hands."],
    ]
    assert uses["start"].tolist() == list(map(text.index, usable))
    assert uses["before"][0] == f"He read a book. {CONTEXT}She has"


def test_pairs_are_balanced_in_each_source_and_repeat_nothing(notebook):
    strata = [("wikipedia", "metaphorical")] * 4 + [("wikipedia", "literal")] * 9 + [("novels", "literal")] * 3
    uses = pd.DataFrame(strata, columns=["part", "original"]).assign(pair="p", file="f", after="")
    uses = uses.assign(start=uses.index, before=[f"text {number}" for number in uses.index])
    items = notebook.draw_balanced_sample(uses, excluded_items=uses.head(1))
    assert "text 0" not in set(items["before"]) and items["wikipedia"].all()
    assert pd.crosstab(items["set"], items["original"]).to_numpy().tolist() == [[1, 1], [2, 2]]


def test_registered_items_keep_their_ids_whatever_else_is_mined(notebook):
    uses = pd.DataFrame({"part": "a", "file": "f", "start": [5, 9], "pair": "p", "original": "literal", "after": "."})
    registered = uses.drop(columns="after").assign(start=[9, 20], id=["m1", "m2"])
    with pytest.warns(UserWarning, match="again: m2"):
        items = notebook.select_registered_items(uses, registered)
    assert items[["id", "start", "after"]].to_numpy().tolist() == [["m1", 9, "."]]


@pytest.mark.slow
def test_the_auc_is_weighted_by_items_and_the_verdicts_follow_the_rules():
    random, size = np.random.default_rng(0), 4000
    is_metaphor = np.arange(size) % 2 == 0
    scores = pd.DataFrame({"pair": np.sqrt(np.arange(size) // 40).astype(int), "wikipedia": np.arange(size) % 4 < 2})
    scores["original"] = np.where(is_metaphor, "metaphorical", "literal")
    effects = {"causal": 1, "causal_last_sentence": 0.5, "metaphors_before": -1, "abstractness": 0, "emotionality": 1}
    scores = scores.assign(
        **{name: effect * is_metaphor + random.normal(size=size) for name, effect in effects.items()}
    )
    scores["coherence"] = 0.25 * is_metaphor + random.normal(size=size)  # an AUC of 0.57
    table = hypotheses.run_hypothesis_tests(scores)
    groups = [group for _, group in scores.groupby(["pair", "wikipedia"])]
    aucs = [roc_auc_score(group["original"] == "metaphorical", group["causal"]) for group in groups]
    assert table.at["context", "value"] == pytest.approx(np.average(aucs, weights=list(map(len, groups))))
    assert table["verdict"].tolist() == [*["confirmed"] * 3, "not confirmed", "confirmed", "contradicted", "open"]


@pytest.mark.slow
def test_the_pairs_verbs_and_the_slots_sentence_are_not_metaphors_before(make_items):
    prefixes = ["Grief gnawed him. So he", "He devoured facts. So he", "Grief gnawed him, so he"]
    shares = compute_preceding_metaphor_share(make_items(*[(before, "devoured", "read", "it.") for before in prefixes]))
    np.testing.assert_allclose(shares, [1 / 3, 0, np.nan])


def test_the_committed_items_are_balanced_and_hold_no_text():
    mined = load_dataset("mined")
    sizes = mined.groupby(["pair", "wikipedia", "set", "original"]).size().unstack()
    assert sizes["metaphorical"].equals(sizes["literal"])
    assert set(mined.select_dtypes("str")) == {"id", "set", "part", "file", "pair", "original"}
    assert mined["causal"].notna().equals(mined["set"] == "confirming")
    assert set(load_dataset("mined_check")["id"]) == set(mined["id"][mined["set"] == "confirming"])
