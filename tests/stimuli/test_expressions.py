"""Sentences of our own, with the verbs and arguments that a reader would give them."""

import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.choice.coherence import mark_coherence_spans
from metaphoricity.stimuli.expressions import add_expressions
from metaphoricity.stimuli.items import LEMMAS

EXPECTED_EXPRESSIONS = {
    "The secret [leaked / was revealed] today.": "leak reveal secret subject secret object",
    "She [caught a cold / got an illness] last week.": "catch get cold object illness object",
    "He [kicked the bucket / died] in May.": "kick die bucket object he subject",
    "He [wrestled / dealt] all his life with doubt.": "wrestle deal he subject he subject life was taken to say when",
    "They [battled / argued] the whole night.": "battle argue they subject they subject",
    "She [wasted / spent] all her life on it.": "waste spend life object life object",
    "It has been [found / discovered] that cats dream.": "find discover",
    "It [seems / appears] that the plan failed.": "seem appear",
    "She mis[read / understood] the signs.": "misread misunderstand sign object sign object",
    "The book that she [devoured / read] was long.": "devour read book object book object",
    "She [will have been devouring / had read] the novel.": "devour read novel object novel object",
    "They [began to grasp / understood] the plan.": "grasp understand plan object plan object",
    "He [can't stomach / dislikes] the idea.": "stomach dislike idea object idea object",
    "The war [fuels / stimulates] the debate.": "fuel stimulate debate object debate object",
    "They [lay / establish] the foundation.": "lay establish foundation object foundation object",
    "We [poured / invested] a lot of money.": "pour invest money object money object",
    "She [embraced / chose] this life.": "embrace choose life object life object",
    "They [landed / signed] the deal of the century.": "land sign deal object deal object",
    "They [poured / invested] a great deal of money.": "pour invest money object money object",
    "It gnawed [her heart / the bone].": "gnaw gnaw heart object bone object",
    "She was [hoping / wishing] for rain.": "hope wish she subject she subject",
}


@pytest.mark.slow
@pytest.mark.parametrize("text", EXPECTED_EXPRESSIONS)
def test_verbs_and_arguments(text):
    actual = add_expressions(mp.read_items(pd.DataFrame({"text": [text]})))
    assert " ".join(actual.loc[0, [*LEMMAS, "notes"]]).strip() == EXPECTED_EXPRESSIONS[text]


def test_the_verb_is_the_head_of_its_group_for_coherence_too(faults):
    items = mp.read_items(faults / "which_verb.csv")
    actual = add_expressions(items)
    assert actual[LEMMAS[:3]].to_numpy().tolist() == items.filter(like="expected").to_numpy().tolist()
    words = [" ".join(marked.text[a:b] for a, b in marked.spans[-n:]) for marked, n in mark_coherence_spans(items)]
    assert words[:4] == ["grasped idea", "understands idea", "leaked secret", "revealed secret"]
    assert words[4:] == ["grasp idea", "misunderstood idea", "grasped idea", "understood idea"]


def test_pairs_go_by_lemma():
    slots = ["grasp / understand", "have grasped / understood", "mount / organise", "Mounted / organized", "get / see"]
    items = pd.DataFrame({"text": [f"We [{slot}] it." for slot in slots], "pair": [None] * 4 + ["mine"]})
    assert mp.read_items(items)["pair"].tolist() == [*["grasp / understand"] * 2, *["mount / organise"] * 2, "mine"]


@pytest.mark.slow
def test_the_discourses_have_their_pairs_without_being_told(mirror):
    items = mp.load_discourses()
    pairs = mp.read_items(items[["id", "before", "metaphorical", "literal", "after"]])["pair"]
    misspelt = items["metaphorical"].str.contains("poisoined")
    assert pairs[~misspelt].nunique() == len(set(zip(pairs[~misspelt], items["pair"][~misspelt], strict=True))) == 50


def test_a_form_of_two_verbs_goes_to_the_right_pair():
    texts = ["We have [found / discovered] a cave.", "We will [found / establish] a city.", "I [find / discover] it."]
    pairs = mp.read_items(pd.DataFrame({"text": texts}))["pair"]
    assert pairs.tolist() == ["find / discover", "found / establish", "find / discover"]
