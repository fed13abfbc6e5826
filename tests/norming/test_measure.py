import numpy as np
import pandas as pd
import pytest
import torch
from wordfreq import zipf_frequency

import metaphoricity as mp
from metaphoricity.models.loading import load_model_and_tokenizer
from metaphoricity.norming.measures import count_syllables

pytestmark = pytest.mark.slow


def make_pairs(*rows, **columns):
    return pd.DataFrame(rows, columns=["metaphorical", "literal"]).assign(**columns)


TARGETS = {
    ("It *gnawed* her heart.", "It *gnawed* the bone."): "gnawed gnaw verb heart | gnawed gnaw verb bone",
    ("Grief gnawed her heart.", "The dog gnawed the bone."): "gnawed gnaw verb heart | gnawed gnaw verb bone",
    ("My lawyer is a shark.", "My lawyer is a crook."): "shark shark noun lawyer | crook crook noun lawyer",
    ("The news was bitter.", "The news was sad."): "bitter bitter adjective news | sad sad adjective news",
    ("A <b>burning</b> question came up.", "An <b>urgent</b> question came up."): (
        "burning burning adjective question | urgent urgent adjective question"
    ),
    ("He felt a storm of anger.", "He felt a fit of anger."): "storm storm noun anger | fit fit noun anger",
    ("I *hacked* the job.", "I *coped with* the job."): "hacked hack verb job | coped with cope with verb job",
    ("Costs ate into profits.", "Costs reduced profits."): "ate into eat into verb profit | reduced reduce verb profit",
    ("A _sharp_ mind helps.", "A __sharp__ knife helps."): "sharp sharp adjective mind | sharp sharp adjective knife",
    ("He *gave* it *up*.", "He *abandoned* it."): "gave up give up verb it | abandoned abandon verb it",
    ("She *whistled away* her cares.", "She *lost* her cares."): (
        "whistled away whistle away verb care | lost lose verb care"
    ),
}


def test_targets_their_lemmas_and_their_arguments():
    actual = mp.measure(make_pairs(*TARGETS), [])
    descriptions = actual[["word", "lemma", "word_class", "argument"]].agg(" ".join, axis=1)
    assert descriptions.groupby(actual["id"], sort=False).agg(" | ".join).tolist() == list(TARGETS.values())
    assert actual["notes"].ne("").tolist() == [False, False, True, True, *[False] * 18]


def test_a_target_is_named_by_any_form_and_one_that_is_absent_is_noted():
    actual = mp.measure(
        make_pairs(*[("Grief gnawed her heart.", "The dog gnawed the bone.")] * 2, target=["gnaw", "eat"]), []
    )
    assert actual["word"].tolist() == ["gnawed"] * 4
    assert actual["notes"].tolist() == ["", "", *["the target eat is not in the sentence"] * 2]


def test_a_slot_is_measured_in_its_own_sentence_and_follows_corrections():
    items = pd.DataFrame({"text": ["It rained. So we [poured / invested] it in."], "argument": "money"})
    actual = mp.measure(items, ["sentence_length"])
    assert actual[["word", "argument", "sentence_length"]].to_numpy().tolist()[1] == ["invested", "money", 5]


def test_each_measure_by_hand_and_a_word_that_a_norm_lacks_is_empty():
    tables = {
        "concreteness": pd.DataFrame({"word": ["color", "judgment"], "concreteness": [4.0, 1.5]}),
        "affect": pd.DataFrame({"word": ["affect"], "valence": [5.5], "arousal": [4.5]}),
        "acquisition": pd.DataFrame({"Word": ["colour"], "AoA": ["3,5"]}),
        "counts": pd.DataFrame({"verb": ["color", "affect"], "subject": "", "object": ["judgment", "x"], "count": 7}),
    }
    items = make_pairs(
        ("Fear coloured her judgement.", "Fear affected her judgement."), ("We zorped it.", "We affected it.")
    )
    names = ["zipf", "letters", "syllables", "concreteness", "argument_concreteness", "valence", "arousal"]
    actual = mp.measure(items, [*names, "age_of_acquisition", "argument_count", "pom"], **tables)
    zipf, pom, nan = (
        [zipf_frequency(word, "en") for word in actual["word"]],
        mp.pom(["colour", "affect"])["pom"],
        np.nan,
    )
    expected = [
        [zipf[0], 8, 2, 4.0, 1.5, nan, nan, 3.5, 7, pom[0]],
        [zipf[1], 8, 3, nan, 1.5, 5.5, 4.5, nan, 0, pom[1]],
        [nan, 6, *[nan] * 8],
        [zipf[1], 8, 3, nan, nan, 5.5, 4.5, nan, nan, pom[1]],
    ]
    np.testing.assert_array_equal(actual.loc[:, "zipf":"pom"].to_numpy(float), expected)
    assert actual["pom_percentile"][0] == mp.pom("colour")["pom_percentile"][0]


def test_syllables():
    assert [count_syllables(word) for word in ("blazed", "criticised", "pass on", "fuelled", "well-known")] == [
        1,
        3,
        2,
        2,
        2,
    ]


def test_surprisal_is_that_of_minicons_with_the_word_boundary_correction():
    """Token values from minicons 0.3.39: conditional_score with bos_token=True and base_two=True, summed."""
    model, tokenizer = load_model_and_tokenizer("distilbert/distilgpt2", "causal")
    is_boundary = torch.tensor([not tokenizer.decode(index)[0].isalnum() for index in range(len(tokenizer))])

    def compute_boundary_bits(text):
        logits = model(torch.tensor([tokenizer(tokenizer.bos_token + text)["input_ids"]])).logits[0, -1]
        return -logits.softmax(0)[is_boundary].sum().log2().item()

    items = make_pairs(
        ("The children devoured every book.", "The children read every book."), ("Prices soared.", "Prices rose.")
    )
    actual = mp.measure(items, ["surprisal", "surprisal_after"], model="distilbert/distilgpt2", device="cpu")
    before = np.array([compute_boundary_bits(text) for text in ("The children", "Prices")]).repeat(2)
    targets = ["The children devoured", "The children read", "Prices soared", "Prices rose"]
    after = np.array(list(map(compute_boundary_bits, targets)))
    at_end = np.array([compute_boundary_bits(f"{text} every book") for text in targets])
    np.testing.assert_allclose(actual["surprisal"], [18.073, 12.4781, 10.034, 7.2924] + after - before, atol=2e-3)
    np.testing.assert_allclose(
        actual["surprisal_after"], [18.0523, 13.4342, np.nan, np.nan] + at_end - after, atol=2e-3
    )


def test_gall_does_not_include_gallery(faults):
    actual = mp.measure(faults / "stimuli" / "word_boundary.csv", ["surprisal"])
    assert actual["surprisal"][0] == pytest.approx(22.78, abs=0.01)


def test_the_taggers_measures_are_those_of_its_target():
    texts = ("He butchered the song.", "He butchered the pig.")
    actual = mp.measure(make_pairs(texts, target="butchered"), ["metaphoricity", "novelty"])
    np.testing.assert_allclose(actual[["metaphoricity", "novelty"]], mp.novelty(texts)[["metaphoricity", "novelty"]])


def test_a_users_rating_of_each_sentence_is_carried_along():
    rows = {
        "item": "a",
        "condition": ["lit", "met"],
        "sentence": ["We got it.", "We grasped it."],
        "ease": ["6,5", "3"],
    }
    assert mp.measure(pd.DataFrame(rows), [])["ease"].tolist() == [3, 6.5]


def test_a_marked_word_is_a_verb_where_the_parser_sees_one_in_either_sentence():
    actual = mp.measure(make_pairs(("She cut cake and *cut* costs.", "She cut cake and *cut* bread.")), [])
    assert (actual["word_class"].tolist(), actual["argument"].tolist()) == (["verb", "verb"], ["cost", "bread"])


GNAWED = {"item": "a", "condition": ["met", "lit"], "sentence": ["Grief *gnawed* it.", "The dog *gnawed* it."]}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({}, "gnaw grief subject | gnaw dog subject"),
        ({"argument": ["Heart", "bone"]}, "gnaw heart object | gnaw bone object"),
        ({"argument": ["heart", "NA"]}, "gnaw heart object | gnaw dog subject"),
        ({"argument": [None, "bone"]}, "gnaw grief subject | gnaw bone object"),
        ({"argument": "bone"}, "gnaw bone object | gnaw bone object"),
        ({"argument_literal": ["bone", ""], "argument": ["heart", ""]}, "gnaw heart object | gnaw bone object"),
        ({"argument": ["heart", "bone"], "relation": ["subject", ""]}, "gnaw heart subject | gnaw bone object"),
        ({"verb_metaphorical": ["eat", ""], "verb_literal": ["", "chew"]}, "eat grief subject | chew dog subject"),
        ({"verb": ["gnawed", ""]}, "gnaw grief subject | gnaw dog subject"),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_correction_on_a_sentences_row_holds_for_that_sentence(columns, expected, order):
    actual = mp.measure(mp.read_items(pd.DataFrame(GNAWED | columns)[::order]), [])
    assert " | ".join(actual[["lemma", "argument", "relation"]].agg(" ".join, axis=1)) == expected


def test_the_metaphor_alone_can_be_corrected_in_a_row_of_two_sentences():
    actual = mp.measure(make_pairs(GNAWED["sentence"], argument_metaphorical="heart"), [])
    assert actual["argument"].tolist() == ["heart", "dog"]


def test_a_target_that_the_user_may_not_have_meant_is_noted():
    rows = ("He has a sharp mind.", "He has a sharp knife."), ("He spoke *coldly*.", "The wind blew *coldly*.")
    assert mp.measure(make_pairs(*rows), [])["notes"][::2].tolist() == [
        "only this noun differs. If the target is sharp, mark it",
        "coldly was taken for the target, though it may only be stressed or a title",
    ]


def test_another_word_for_the_object_is_the_object_and_is_rated_in_any_spelling():
    items = make_pairs(("He kissed the edge.", "He touched the edge."), argument="curb")
    actual = mp.measure(
        items, ["argument_concreteness"], concreteness=pd.DataFrame({"word": ["kerb"], "concreteness": 4})
    )
    assert actual[["relation", "argument_concreteness"]].to_numpy().tolist() == [["object", 4]] * 2


def test_a_rating_that_is_no_number_is_named():
    items = make_pairs(*[GNAWED["sentence"]] * 2, ease_metaphorical=["3", "#DIV/0!"], ease_literal=["4", "5"])
    with pytest.warns(UserWarning, match="ease is not measured: item 2's '#DIV/0!' is not a number"):
        assert "ease" not in mp.measure(items, [])


@pytest.mark.parametrize("argument", ["coins", "Her gold coins", "coin", "coins of the realm", "*coins*"])
@pytest.mark.parametrize("verbs", [("poured", "has invested"), ("to pour", "Invests")])
@pytest.mark.parametrize("relation", ["", "object"])
def test_a_correction_is_taken_in_any_form(argument, verbs, relation):
    counts = pd.DataFrame({"verb": ["pour", "invest"], "subject": "", "object": "coin", "count": [3, 7]})
    items = make_pairs(("She poured them.", "She invested them."), argument=argument, relation=relation)
    items = mp.read_items(items.assign(verb_metaphorical=verbs[0], verb_literal=verbs[1]))
    ratings = pd.DataFrame({"word": ["coin"], "concreteness": 4.5})
    actual = mp.measure(items, ["argument_count", "argument_concreteness"], counts=counts, concreteness=ratings)
    assert actual[["lemma", "argument", "argument_count", "argument_concreteness"]].to_numpy().tolist() == [
        ["pour", "coin", 3, 4.5],
        ["invest", "coin", 7, 4.5],
    ]
    assert items["pair"].tolist() == ["pour / invest"]
    assert mp.predict(items, "frequency", counts=counts)["score"][0] == pytest.approx(np.log(4 / 8))


def test_a_correction_that_is_a_lemma_stays():
    nouns = ["news", "boss", "building", "wound", "people", "children"]
    actual = mp.measure(
        make_pairs(*[("They found it.", "They made it.")] * 6, argument=nouns, verb_metaphorical="found"), []
    )
    assert (actual["argument"][::2].tolist(), actual["lemma"][0]) == ([*nouns[:5], "child"], "found")


def test_a_noun_that_the_counts_lack_has_no_count():
    counts = pd.DataFrame({"verb": ["pour", "invest"], "subject": "", "object": ["tea", "money"], "count": 3})
    items = make_pairs(*[("She poured it.", "She invested it.")] * 2, argument=["money", "mony"])
    actual = mp.measure(items, ["argument_count"], counts=counts)
    np.testing.assert_array_equal(actual["argument_count"], [0, 3, np.nan, np.nan])


@pytest.mark.parametrize("is_corrected", [False, True])
def test_nouns_have_the_dictionarys_lemma(is_corrected):
    lemmas = {
        "senses": "sense",
        "clothes": "clothes",
        "data": "data",
        "bases": "base",
        "leaves": "leaf",
        "taxes": "tax",
    }
    counts_by_noun = {
        "sense": 1,
        "sens": 2,
        "clothes": 4,
        "clothe": 8,
        "data": 16,
        "base": 32,
        "basis": 64,
        "leaf": 128,
    }
    counts_by_noun |= {"tax": 256, "taxis": 512}
    counts = pd.DataFrame(
        {"verb": "lose", "subject": "", "object": list(counts_by_noun), "count": counts_by_noun.values()}
    )
    items = make_pairs(*[(f"They lost their {form}.", f"They sold their {form}.") for form in lemmas])
    actual = mp.measure(items.assign(argument=list(lemmas) if is_corrected else ""), ["argument_count"], counts=counts)[
        ::2
    ]
    assert actual["argument"].tolist() == list(lemmas.values())
    assert actual["argument_count"].tolist() == [1, 4, 16, 32, 128, 256]


def test_a_noun_as_the_target_has_the_dictionarys_lemma():
    actual = mp.measure(make_pairs(("Their offices were graves.", "Their offices were headquarters.")), [])
    assert actual["lemma"].tolist() == ["grave", "headquarters"]


def test_a_users_rating_with_the_name_of_a_measure_is_kept_beside_it():
    actual = mp.measure(pd.DataFrame(GNAWED | {"letters": [1, 2], "Valence": [3, 4]}), ["letters"])
    assert actual.loc[:, "letters":"valence_own"].to_dict("list") == {
        "letters": [6, 6],
        "letters_own": [1, 2],
        "valence_own": [3, 4],
    }


def test_a_phrasal_verb_is_as_frequent_as_its_share_of_the_verb_in_the_lexicon_passed():
    lexicon = pd.DataFrame({"verb": ["eat", "eat up", "eat away"], "occurrences": [980, 10, 10]})
    rows = [("Costs ate up the profit.", "Costs consumed the profit."), ("They steam-rolled it.", "They crushed it.")]
    actual = mp.measure(make_pairs(*rows), ["zipf"], lexicon=lexicon)
    expected = [zipf_frequency("ate", "en") - 2, zipf_frequency("consumed", "en"), np.nan]
    np.testing.assert_allclose(actual["zipf"][:3], expected)
    assert actual["notes"].str.contains("no zipf").tolist() == [False, False, True, False]


@pytest.mark.parametrize(
    ("word", "expected"),
    {"unlocks": 2, "hummed": 1, "steamrolled": 2, "abates": 2, "goaded": 2, "quenches": 2, "gnashing": 2}.items(),
)
def test_syllables_of_inflected_forms(word, expected):
    assert count_syllables(word) == expected


def test_surprisal_is_of_ordinarily_spaced_text_in_every_layout(faults):
    slots = mp.read_items(pd.DataFrame({"text": ["She [devoured / read] the book , then slept ."]}))
    assert slots["after"][0] == "the book , then slept ."
    names, options = ["surprisal", "surprisal_after"], {"model": "distilbert/distilgpt2", "device": "cpu"}
    spaced, expected = np.split(mp.measure(faults / "stimuli" / "spaced_marks.csv", names, **options)[names].values, 2)
    np.testing.assert_allclose(spaced, expected, rtol=1e-5)
    np.testing.assert_allclose(mp.measure(slots, names, **options)[names], expected, rtol=1e-5)
