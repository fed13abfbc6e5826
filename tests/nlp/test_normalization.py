"""The normalizer, through the tokens that the tagger gets."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphoricity.nlp.alignment import AlignedText
from metaphoricity.nlp.normalization import PARAGRAPH, normalize_line, normalize_text
from metaphoricity.tagging.words import is_alphanumeric, tokenize_passages

CLEAN = "The rumour poisoned the village, and grief swallowed the miller."
FRAGMENTS = [
    *("grief", "swal-\n", "lowed", "THE", "Prices Soar", "ﬁ", "ﬃ", "e\u0301", "İ", "ß", "\u00ad", "\ufffe", "\ud83d"),
    *(
        " ",
        " ",
        "\n",
        "\r\n",
        "\u2029",
        "\0",
        "&amp;",
        "&#39;",
        "&#0;",
        "&#x110000;",
        "&nbsp;",
        "<br />",
        "<i>",
        "</p>",
    ),
    *("[1]", "[Applause]", "ANNA: ", "http://a.org/b", "❤️", "_", "*", "-", ";", ".", "’s", " n't", "²", "Pferd kaufte"),
]


def split_into_paragraphs(text):
    return [" ".join(paragraph.split()) for paragraph in PARAGRAPH.findall(normalize_text(text).text)]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.upper(),
        CLEAN.title(),
        "The Rumour Poisoned the Village, and Grief Swallowed the Miller.",
        CLEAN.replace("swallowed", "SWALLOWED"),
        *(
            CLEAN.replace("swallowed", f"swal{mark}lowed")
            for mark in ["-\n", "-\r\n  ", "\u00ad", "\u00ad\n", "\ufffe"]
        ),
        *(CLEAN.replace("swallowed", f"swallowed{mark}") for mark in ["[2]", "[2, 3]", "[a]", "¹²", "†", "😭"]),
        CLEAN.replace("village, ", "village,14 "),
        CLEAN.replace("village, ", "village,"),
        CLEAN.replace("grief ", "grief❤️"),
        CLEAN.replace("grief ", "<b>g</b>rief&amp;nbsp;"),
        f'<p class="a">{CLEAN}</p>',
        f"ANNA: {CLEAN} [Applause]",
        f"- JOHN: {CLEAN}",
        f"-MAN 2: {CLEAN}",
        CLEAN.replace("grief ", "grief (.) "),
        f"[00:01:02] {CLEAN} (Laughter and applause.) https://example.org/a_b?c=d me@example.org",
        f"Licence\n*** START OF THIS PROJECT GUTENBERG EBOOK X ***\n{CLEAN}\nEnd of Project Gutenberg's X\n\nTerms",
        f"{CLEAN}\n\nDie Preise explodierten gestern überall sehr schnell.",
    ],
)
def test_a_variant_is_normalized_to_the_clean_text(text):
    assert split_into_paragraphs(text) == [CLEAN]


@pytest.mark.parametrize(
    "text",
    [
        "He said this: it was late. Note: nothing changed.",
        "She met Mr. John Baker. The BBC and NATO had AIDS tests.",
        "They want pre- and post-war data (see above), e.g. on 3.5 million item(s).",
        "He told [the council] that x < 5.",
        "The fog comes\nOn little cat feet.",
        "The miller walked down the long road that leads from the mill to\nLondon, and there he sold all of his flour.",
    ],
)
def test_clean_text_is_unchanged(text):
    assert split_into_paragraphs(text) == [" ".join(text.split())]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Prices soar\nCouncil buries the report", ["Prices soar", "Council buries the report"]),
        ("PRICES SOAR\nBANK FREEZES LOANS", ["Prices soar", "Bank freezes loans"]),
        ("We need:\n- more time\n- less noise", ["We need:", "- more time", "- less noise"]),
        (f"The mill\n{CLEAN}", ["The mill", CLEAN]),
        ("Anna: it sank\nBen: it rose\nAnna: no", ["it sank", "it rose", "no"]),
        ("It sank;grief came!Nobody -who knew- cared.then", ["It sank; grief came! Nobody - who knew - cared. then"]),
    ],
)
def test_lines_and_glued_marks_are_separated(text, expected):
    assert split_into_paragraphs(text) == expected


def test_an_exclusion_has_its_reason_and_source_span():
    text = "&amp; ﬁre[1]\nANNA: see www.example.org. [Applause]"
    actual = {reason: text[start:end] for reason, start, end in normalize_text(text).exclusions}
    assert actual == {
        "footnote mark": "[1]",
        "speaker's name": "ANNA:",
        "web or email address": "www.example.org",
        "transcriber's note": "[Applause]",
    }


def test_offsets_pass_through_an_expansion_a_deletion_and_an_insertion():
    aligned = AlignedText("aXb--cd")
    for pattern, replacement in [("X", "xxx"), ("--", ""), ("(?=d)", " ")]:
        aligned.substitute(re.compile(pattern), replacement)
    starts, ends = aligned.map_to_source([0, 1, 4, 5, 7], [1, 4, 5, 6, 8])
    assert (aligned.text, starts.tolist(), ends.tolist()) == ("axxxbc d", [0, 1, 2, 5, 6], [1, 2, 3, 6, 7])


@pytest.mark.slow
@settings(max_examples=400)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=3), max_size=25).map("".join))
def test_each_word_lies_inside_its_source_text_and_in_order(text):
    aligned = normalize_text(text)
    tokens = tokenize_passages([aligned.text])
    tokens = tokens[is_alphanumeric(tokens)]
    starts, ends = aligned.map_to_source(tokens["start"], tokens["end"])
    assert (starts >= 0).all() and (starts < ends).all() and (ends <= len(text)).all()
    assert (ends[:-1] <= starts[1:]).all()
    for word, start, end in zip(tokens["word"], starts, ends, strict=True):
        if word.isascii() and word.isalpha() and "&" not in text[start:end]:
            assert word[0].lower() in normalize_line(text[start:end]).lower()
