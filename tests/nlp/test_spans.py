import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphoricity.io.decoding import decode_text
from metaphoricity.nlp.pipeline import lemmatize_token, load_pipeline, split_prefixes
from metaphoricity.nlp.spans import (
    fill_slot,
    find_differing_words,
    find_sentence_span,
    map_spaced_span,
    normalize_spacing,
)
from metaphoricity.nlp.spelling import make_spelling_key


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        ("We", "it.", "We grasp it."),
        ("", ", then", "grasp, then"),
        ('He said "', '" twice', 'He said "grasp" twice'),
        ('He said "no."', "'What is it?'", """He said "no." grasp 'What is it?'"""),
        ("We (", ") it", "We (grasp) it"),
        ("The", "'s end", "The grasp's end"),
        ("We", "- and how", "We grasp - and how"),
    ],
)
def test_a_slot_is_spaced_as_a_writer_would(before, after, text):
    assert fill_slot(before, "grasp", after) == (text, text.index("grasp"))


@pytest.mark.parametrize(
    ("first", "second", "words"),
    [
        ("grasp the meaning", "understand the meaning", [["grasp"], ["understand"]]),
        ("sucks in workers", "attracts workers", [["sucks", "in"], ["attracts"]]),
        ("stir, or re-stir, it", "cause, or re-cause, it", [["stir", "stir"], ["cause", "cause"]]),
        ("give up hope", "give hope", [["give", "up"], ["give"]]),
        ("don't buy it", "don't believe it", [["buy"], ["believe"]]),
    ],
)
def test_differing_words(first, second, words):
    spans = find_differing_words(first, second)
    assert [[text[slice(*span)] for span in side] for text, side in zip((first, second), spans, strict=True)] == words


@given(
    st.lists(
        st.lists(st.sampled_from("abc"), min_size=1, max_size=5).map(" ".join), min_size=2, max_size=2, unique=True
    )
)
def test_different_expressions_both_have_something_to_score(expressions):
    assert all(find_differing_words(*expressions))


@pytest.mark.parametrize(
    "words",
    [
        "colour Color",
        "judgement judgment",
        "organise organize",
        "practise practice",
        "instil instill",
        "centre center",
        "analyse analyze",
    ],
)
def test_spellings_share_a_key(words):
    assert len(set(map(make_spelling_key, words.split()))) == 1


@pytest.mark.parametrize("words", ["four for", "prise prize", "flour flor", "pour por", "timbre timber"])
def test_different_words_do_not(words):
    assert len(set(map(make_spelling_key, words.split()))) == 2


def test_prefixes_split_into_sentences_and_the_slots_own_opening():
    assert split_prefixes(['Mr. Lee left. "Why?" She did not', "It rained.", ""]) == [
        ["Mr. Lee left.", '"Why?"', "She did not"],
        ["It rained.", ""],
        [""],
    ]


@pytest.mark.parametrize(
    "content",
    [
        *("“café” £5".encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        "“café” ".encode() + b"\xa35",
        "“caf".encode() + b"\xe9" + "” £5".encode(),
    ],
)
def test_a_stray_byte_leaves_the_rest_of_a_text_sound(content):
    assert decode_text(content) == "“café” £5"


def test_lemmas_are_the_dictionarys():
    nouns = {"masses": "mass", "leaves": "leaf", "senses": "sense", "selfies": "selfie", "children": "child"}
    assert {form: lemmatize_token(load_pipeline()(f"They lost their {form}.")[3]) for form in nouns} == nouns
    assert lemmatize_token(load_pipeline()("It is the finest wine.")[3]) == "fine"


@pytest.mark.parametrize(
    "sentences",
    [
        ["It rained.", "Smith et al. buried it!", "Why?", "Nobody knows"],
        ["Smith et al. (2016) and Lee et al. Study 2 agree.", "We do not."],
        ["Dr. Who met J. A. Smith at 5 p.m. on Jan. 3.", "So did I.", "Ann left."],
        ["We sold pens, ink, etc.", "The U.S. Army paid 3.5 dollars for No. 7."],
        ['"Stop!" Anna shouted.', '"Why?" he asked.', '"How?"', "She did not say."],
        ['She cried "Stop! Go away!" and exploded.', 'He said "no."', "Anna left."],
        ["We waited... and waited.", "it rained.", "we left."],
    ],
)
def test_sentence_spans(sentences):
    text = " ".join(sentences)
    for sentence in sentences:
        start = text.index(f"{sentence} ") if sentence != sentences[-1] else len(text) - len(sentence)
        expected = (start, start + len(sentence))
        assert find_sentence_span(text, start) == find_sentence_span(text, expected[1] - 1) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("So , grasp it ; now : go ! Why ?", "So, grasp it; now: go! Why?"),
        ('"Well . . . grasp it ," he said .', '"Well... grasp it," he said.'),
        ("So ,grasp it", "So, grasp it"),
        ("Add .5 and grasp the .com name", "Add .5 and grasp the .com name"),
    ],
)
def test_spacing_is_normalized_and_spans_follow(text, expected):
    assert normalize_spacing(text) == expected
    start = text.index("grasp")
    assert expected[slice(*map_spaced_span(text, start, start + 5))] == "grasp"
