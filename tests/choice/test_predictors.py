import math

import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.choice import context
from metaphoricity.stimuli.expressions import add_expressions
from metaphoricity.stimuli.items import LEMMAS, check_items

COUNTS = pd.DataFrame(
    [
        ("color", "", "judgment", 5),
        ("colour", "", "judgment", 2),
        ("affect", "", "judgement", 3),
        ("affect", "judgment", "", 90),
        ("mount", "tension", "", 1),
        ("increase", "tension", "risk", 9),
        ("devour", "", "cake", 4),
        ("read", "", "sign", 1),
    ],
    columns=["verb", "subject", "object", "count"],
)
NORMS = pd.DataFrame(
    [
        ("dog", 5, "noun"),
        ("table", 4, "noun"),
        ("idea", 1, "noun"),
        ("color", 3, "noun"),
        ("run", 4.5, "verb"),
        ("know", 1.5, "verb"),
    ],
    columns=["word", "concreteness", "word_class"],
)


def test_frequency(make_items):
    items = make_items(
        ("Anger had", "coloured his judgement", "affected his judgement", "."),
        ("The", "tension mounted", "tension increased", "."),
        ("She", "devoured", "read", "the books."),
        ("She", "grasped", "understood", "the point."),
    )
    scored = mp.predict(items, "frequency", counts=COUNTS)
    assert scored["score"].tolist() == pytest.approx(
        [math.log(8 / 4), math.log(2 / 10), math.log(5 / 2), math.nan], nan_ok=True
    )
    assert scored["choice"].fillna("none").tolist() == ["metaphorical", "literal", "metaphorical", "none"]
    assert scored["tie"].tolist() == [False, False, True, True]


def test_a_verb_that_the_counts_lack_gives_no_choice_and_a_note(make_items):
    items = make_items(("She", "devoured", "perused", "a cake."), ("It has been", "devoured", "read", "that we won."))
    scored = mp.predict(items, "frequency", counts=COUNTS)
    assert scored["choice"].fillna("none").tolist() == ["none", "metaphorical"]
    assert scored["notes"].tolist() == ["the counts lack the literal verb", "no argument was found"]


def test_each_candidate_is_counted_with_its_own_argument_and_role(make_items):
    items = make_items(
        ("She", "devoured a cake", "read a sign", "."), ("The", "tension mounted", "risk was increased", ".")
    )
    scored = mp.predict(items, "frequency", counts=COUNTS)
    assert scored[["count_metaphorical", "count_literal"]].to_numpy().tolist() == [[4, 1], [1, 9]]


@pytest.mark.parametrize("predictor", ["frequency", "abstractness"])
def test_every_predictor_notes_a_candidate_that_is_not_a_verb(make_items, predictor):
    items = make_items(("The dog has a", "sharp", "clever", "mind."), ("The dog", "devoured", "read", "the cake."))
    options = {"counts": COUNTS} if predictor == "frequency" else {"norms": NORMS}
    notes = mp.predict(items, predictor, **options)["notes"]
    assert notes[0].startswith("the metaphorical candidate may not be a verb; the literal candidate may not be a verb")
    assert notes[1] == ""


def test_an_explicit_verb_is_counted_without_its_particle_as_the_counts_are(make_items):
    items = make_items(("They", "gave up", "abandoned", "the plan."), verb_metaphorical="give up")
    counts = pd.DataFrame({"verb": ["give up", "abandon"], "subject": "", "object": "plan", "count": [7, 3]})
    assert mp.predict(items, "frequency", counts=counts)["score"].item() == pytest.approx(math.log(8 / 4))


def test_an_explicit_argument_overrides_the_parse(make_items):
    row = ("The war", "fuelled", "stimulated", "the debate.")
    expressions = add_expressions(check_items(make_items(row, row, argument=[None, "War"])))
    assert expressions[LEMMAS[:4]].to_numpy().tolist() == [
        ["fuel", "stimulate", "debate", "object"],
        ["fuel", "stimulate", "war", "subject"],
    ]


def test_an_unknown_relation_is_rejected(make_items):
    with pytest.raises(mp.InputError, match="row 0: relation 'obj' is not one of subject, object"):
        mp.predict(make_items(("We", "grasp", "get", "it"), relation="obj"), "frequency", counts=COUNTS)


def test_abstractness(make_items):
    items = make_items(
        *[
            (before, "grasp", "get", "the idea")
            for before in ["The dogs ran to the table. They", "Ideas have colours. We", "So we", ""]
        ]
    )
    nouns = mp.predict(items, "abstractness", norms=NORMS, word_class="noun")
    assert nouns["score"][:2].tolist() == [3.5 - 4.5, 3.5 - 2]
    assert nouns["words"].tolist() == [2, 2, 0, 0]
    assert nouns["choice"].fillna("none").tolist() == ["literal", "metaphorical", "none", "none"]
    assert mp.predict(items, "abstractness", norms=NORMS, word_class="verb")["score"][0] == 3 - 4.5
    assert mp.predict(items[3:], "abstractness", norms=NORMS)["choice"].isna().all()


def test_emotionality_takes_each_words_strongest_emotion(make_items):
    norms = pd.DataFrame({"word": ["war", "love", "desk"], "joy": [1, 5, 1.5], "fear": [3, 1, 1]})
    norms = norms.assign(anger=1, sadness=1, disgust=1, valence=[2, 9, 5])
    items = make_items(*[(before, "grasp", "get", "love") for before in ["Love and wars", "The desk", "War"]])
    scored = mp.predict(items, "emotionality", norms=norms)
    assert scored["score"].tolist() == [1, -1.5, 0]
    assert scored["choice"].fillna("none").tolist() == ["metaphorical", "literal", "none"]


def test_a_misspelt_predictor_or_option_gets_a_suggestion(make_items):
    items = make_items(("We", "grasp", "get", ""))
    with pytest.raises(mp.InputError, match="Did you mean 'cloze'"):
        mp.predict(items, "close")
    with pytest.raises(mp.InputError, match="Did you mean 'model'"):
        mp.predict(items, "cloze", modle="x")


def test_context_conditions(make_items, load_notebook):
    swap_discourses = load_notebook("22_context").swap_discourses
    rows = [(f"First {n}. Second {n}. So {n}", "grasp", "get", "") for n in ["one", "two", "six", "ten", "all"]]
    items = make_items(*rows, pair=list("aaabb"))
    assert [context.keep_sentences(items, n)["before"][0] for n in (0, 1, 5)] == [
        "So one",
        "Second one. So one",
        rows[0][0],
    ]
    for seed in range(10):
        swapped = swap_discourses(items, seed)
        assert (swapped["donor"] != items["id"]).all()
        assert set(swapped["donor"][:3]) == {"i0", "i1", "i2"}
        assert swapped["before"][3] == "First all. Second all. So ten"
