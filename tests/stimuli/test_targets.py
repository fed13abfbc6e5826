"""Targets in stimuli as experiments write them."""

import pandas as pd
import pytest

import metaphoricity as mp

pytestmark = pytest.mark.slow


def measure_targets(items, *measures, **options):
    """Return `mp.measure` with the columns `is_noted` and `all`, which is word/lemma/argument."""
    actual = mp.measure(mp.read_items(pd.DataFrame(items)), measures, **options)
    return actual.assign(
        is_noted=actual["notes"] != "", all=actual[["word", "lemma", "argument"]].agg("/".join, axis=1)
    )


@pytest.mark.parametrize(
    ("metaphorical", "literal", "target", "expected"),
    [
        ("Some jobs are JAILS.", "Some jobs are CHORES.", "", "JAILS/jail/job"),
        ("PRICES SOARED", "PRICES ROSE", "", "SOARED/soar/price"),
        ("The Children Devoured the Books", "The Children Read the Books", "", "Devoured/devour/book"),
        ("He is a cold-blooded man.", "He is a cold-hearted man.", "", "cold-blooded/cold-blooded/man"),
        ("She *sugar-coated* the news.", "She softened the news.", "", "sugar-coated/sugar-coat/news"),
        ("He *kicked the bucket*.", "He *died*.", "", "kicked the bucket/kick the bucket/he"),
        ("He *took advantage of* Ann.", "He *used* Ann.", "", "took advantage of/take advantage of/ann"),
        ("They turned the offer down.", "They turned the heat down.", "turn down", "turned down/turn down/offer"),
        ("They *turned* the offer *down*.", "They *rejected* the offer.", "", "turned down/turn down/offer"),
        ("She|devoured|the books.", "She|read|the books.", "", "devoured/devour/book"),
        ("The teacher / planted/ doubts.", "The teacher / caused/ doubts.", "", "planted/plant/doubt"),
        ("My lawyer is a shark.", "That fish is a shark.", "shark.", "shark/shark/lawyer"),
        ("My lawyer is a shark.", "That fish is a shark.", "a shark", "shark/shark/lawyer"),
        ("My boss is a shark.", "My boss is an attorney.", "", "shark/shark/boss"),
    ],
)
def test_the_target_however_it_is_written(metaphorical, literal, target, expected):
    actual = measure_targets([{"metaphorical": metaphorical, "literal": literal, "target": target}])
    assert actual.loc[0, ["all", "notes"]].tolist() == [expected, ""]
    assert not actual["sentence"].str.contains("[|/]").any()


def test_a_distant_particle_is_part_of_the_target_where_it_differs():
    actual = measure_targets({"text": ["They [turned it down / rejected it].", "They [poured / put] it in."]})
    assert actual["word"].tolist() == ["turned down", "rejected", "poured", "put"]


def test_where_only_the_subject_differs_the_target_is_what_is_said_of_it():
    actual = measure_targets({"text": ["That [job / building] is a jail.", "[Her voice was / The roads were] icy."]})
    assert actual["all"].tolist() == ["jail/jail/job", "jail/jail/building", "icy/icy/voice", "icy/icy/road"]
    assert actual["is_noted"].all()


@pytest.mark.parametrize(
    ("contexts", "sentences", "target", "expected", "is_noted"),
    [
        (["We fear sharks.", "We fear suits."], ["He is a shark."] * 2, "shark", "shark/shark/he", False),
        (["He ate lunch.", "He ate tea."], ["He ate dirt.", "He ate pie."], "ate", "ate/eat/dirt", False),
        (["He loves books.", "He had work."], ["He devoured it.", "He read it."], "", "devoured/devour/it", False),
        (["He loves *books*.", "He was fed."], ["He *devoured* it."] * 2, "", "devoured/devour/it", False),
        (["The boxer lost.", "The baker won."], ["It was a treat."] * 2, "", "treat/treat/it", True),
    ],
)
def test_the_target_is_in_the_sentence_and_not_in_its_context(contexts, sentences, target, expected, is_noted):
    rows = {"item": 1, "condition": ["m", "l"], "before": contexts, "sentence": sentences, "after": "We ate sharks."}
    actual = measure_targets(rows | {"target": target}, "sentence_length")
    assert actual.loc[0, ["all", "sentence_length", "is_noted"]].tolist() == [
        expected,
        len(sentences[0].split()),
        is_noted,
    ]
    assert actual.columns[-4:-2].tolist() == ["sentence_length", "notes"]  # no offset column is taken for a rating


def test_a_target_in_two_sentences_of_one_cell_is_noted():
    actual = measure_targets({"text": ["We fear sharks. This [lawyer / fish] is a shark."], "target": "shark"})
    assert actual["notes"][0] == "shark is in more than one sentence. Mark the one that you mean"


def test_a_relation_alone_picks_the_argument():
    actual = measure_targets({"text": ["The boys [devoured / read] the books."], "relation": "subject"})
    assert actual["all"].tolist() == ["devoured/devour/boy", "read/read/boy"]


def test_a_phrase_is_rated_only_as_a_whole_with_or_without_its_hyphen():
    norms = pd.DataFrame({"word": ["roller coaster", "coaster", "kick", "die"], "concreteness": [5, 4, 3, 2]})
    texts = ["Life is a [roller-coaster / mess].", "He [*kicked the bucket* / *died*]."]
    actual = measure_targets({"text": texts}, "concreteness", concreteness=norms)
    assert actual["concreteness"].fillna(0).tolist() == [5, 0, 0, 2]


@pytest.mark.parametrize(
    ("metaphorical", "literal", "expected", "is_noted"),
    [
        ("The plan *was crushed*.", "The can *was crushed*.", "was crushed/crush/plan was crushed/crush/can", False),
        ("Prices *are soaring*.", "Birds *are soaring*.", "are soaring/soar/price are soaring/soar/bird", False),
        (
            "She *wrestled* with doubt.",
            "She *wrestled* with a thief.",
            "wrestled/wrestle/doubt wrestled/wrestle/thief",
            False,
        ),
        ("He sank into deep debt.", "He sank into the mud.", "sank/sink/debt sank/sink/mud", True),
        ("He sank into debt.", "He sank into mud.", "debt/debt/ mud/mud/", True),
        ("It was a bitter defeat.", "It was a bitter drink.", "defeat/defeat/it drink/drink/it", True),
        ("Memory is like a sieve.", "A pan is like a sieve.", "sieve/sieve/memory sieve/sieve/pan", True),
        ("The job became a prison.", "The fort became a prison.", "prison/prison/job prison/prison/fort", True),
        (
            "The book is a gold mine.",
            "The pit is a gold mine.",
            "gold mine/gold mine/book gold mine/gold mine/pit",
            True,
        ),
        ("Life is a roller coaster.", "Life is a mess.", "roller coaster/roller coaster/life mess/mess/life", False),
        (
            "The boss/crushed/the plan.",
            "The boss/<b>refused</b>/the plan.",
            "crushed/crush/plan refused/refuse/plan",
            False,
        ),
    ],
)
def test_the_usual_frames_of_an_experiment(metaphorical, literal, expected, is_noted):
    actual = measure_targets([{"metaphorical": metaphorical, "literal": literal}])
    assert (" ".join(actual["all"]), actual["is_noted"].tolist()) == (expected, [is_noted] * 2)
    assert not actual["sentence"].str.contains("/").any()


@pytest.mark.parametrize("targets", [["grasp", ""], ["", "grasped"]])
def test_a_word_of_both_sentences_need_be_named_for_one(targets):
    sentences = ["She grasped the idea.", "She grasped the rope."]
    actual = measure_targets({"item": 1, "condition": ["m", "l"], "sentence": sentences, "target": targets})
    assert actual["all"].tolist() == ["grasped/grasp/idea", "grasped/grasp/rope"]


def test_a_word_that_differs_is_not_sought_elsewhere_in_the_other_sentence():
    actual = measure_targets({"text": ["He [*devoured* / read] a book and devoured a pie."]})
    assert actual["word"].tolist() == ["devoured", "read"]


def test_a_pronoun_has_no_concreteness_and_a_noun_after_a_preposition_no_count():
    norms = pd.DataFrame({"word": ["she", "debt", "mud"], "concreteness": [3.4, 2.7, 4.9]})
    counts = pd.DataFrame({"verb": "sink", "subject": "", "object": ["debt", "mud"], "count": 3})
    texts = ["She [sank / fell].", "She *sank* into [debt / mud]."]
    actual = measure_targets(
        {"text": texts}, "argument_concreteness", "argument_count", concreteness=norms, counts=counts
    )
    assert (actual["argument_concreteness"].fillna(0).tolist(), actual["argument_count"].count()) == (
        [0, 0, 2.7, 4.9],
        0,
    )


def test_a_verb_that_is_parsed_as_a_noun_after_a_preposition_keeps_its_lemma():
    items = pd.DataFrame(
        {"text": ["Doubts remain and - as the evening wears on [tension mounts / tension increases]."]}
    )
    assert mp.read_items(items)["pair"].tolist() == ["mount / increase"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("He *devoured* the book on [Monday / Friday].", "devoured/devour/book"),
        ("In the [meeting / film] he *exploded*.", "exploded/explode/he"),
        ("She *buried* herself in [work / sand].", "buried/bury/work"),
        ("He [*has been devouring* / *has been reading*] books.", "has been devouring/devour/book"),
    ],
)
def test_what_surrounds_a_marked_verb_does_not_displace_it_or_its_object(text, expected):
    assert measure_targets({"text": [text]})["all"][0] == expected


@pytest.mark.parametrize(
    ("metaphorical", "literal", "expected"),
    [
        ("Anna devoured the book.", "Ben read the book.", ["book", "book"]),
        ("The girl devoured the book.", "The boy read the book.", ["book", "book"]),
        ("Today the girl devoured the book.", "Yesterday the girl read the book.", ["book", "book"]),
        ("Anna exploded.", "Ben shouted.", ["anna", "ben"]),
        ("The worry *gnawed* the man.", "The rat *gnawed* the man.", ["worry", "rat"]),
    ],
)
def test_a_differing_subject_displaces_the_object_only_where_it_is_the_contrast(metaphorical, literal, expected):
    assert measure_targets([{"metaphorical": metaphorical, "literal": literal}])["argument"].tolist() == expected


def test_a_temporal_modifier_gets_the_note_of_the_predictors():
    items = mp.read_items(pd.DataFrame({"text": ["She [devoured / read] the whole summer."]}))
    counts = pd.DataFrame({"verb": ["devour", "read"], "subject": "", "object": "book", "count": 1})
    expected = "summer was taken to say when"
    assert mp.measure(items, []).loc[0, ["argument", "notes"]].tolist() == ["she", expected]
    assert expected in mp.predict(items, "frequency", counts=counts)["notes"][0]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The results of Smith et al. [buried / refuted] the theory.", 9),
        ("It rained. She [devoured / read] " + "the book and " * 41 + "more. It ended.", 126),
        ('"Stop!" Anna [barked / said] at Dr. J. Lee. He left.', 7),
    ],
    ids=["abbreviation", "long", "quotation"],
)
def test_sentence_length_is_counted_in_the_whole_text(text, expected):
    assert measure_targets({"text": [text]}, "sentence_length")["sentence_length"].tolist() == [expected] * 2
