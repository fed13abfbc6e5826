"""The readers of published files, on small files in the same formats."""

import pytest

from metaphoricity.datasets import discourses, vuamc

TEI = """<TEI xmlns="http://www.tei-c.org/ns/1.0"><text>
<s><w lemma="it" type="PNP">It </w><w lemma="be" type="VBZ"><seg function="mrw">is</seg></w></s>
<s><hi><w lemma="fear" type="NN1">Fear </w></hi>
<w lemma="eat" type="VVD-VVN"><seg function="mrw" type="lit" xml:id="p1" score="0.5">ate</seg> </w>
<w lemma="up" type="AVP"><seg function="mrw" corresp="#p1">up</seg></w><c type="PUN">, </c>
<w lemma="and" type="CJC">and </w><w lemma="eat" type="VVD">ate </w>
<w lemma="roar" type="AJ0-VVG"><seg function="mrw" score="0.1">roaring</seg></w></s></text></TEI>"""


@pytest.fixture
def corpus(tmp_path):
    (tmp_path / "corpus.xml").write_text(TEI)
    return tmp_path / "corpus.xml"


def test_metaphors_are_scored_lexical_verbs_wherever_they_are_nested(corpus):
    assert vuamc.read_metaphors(corpus).to_numpy().tolist() == [
        ["s1w1", "eat", "up", "Fear", "ate", "up , and ate roaring", 0.5]
    ]


def test_ratings_go_to_the_nearest_matching_token_and_ignore_the_score_column(corpus, tmp_path):
    (tmp_path / "pairs.csv").write_text(
        "ID,A1,A2,A3,A4,A5,Score\n1__fear_1__ate_2,3,3,0,0,0,9\n1__up_3__ate_2,3,3,3,0,0,9\n"
        "1__and_5__ate_7,1,1,1,1,1,9\n1__ate_2__fear_1,1,1,1,1,1,9\n0__it_1__was_2,1,1,1,1,1,9\n"
    )
    ratings = vuamc.read_rated_verbs(corpus, tmp_path / "pairs.csv")
    assert ratings["id"].tolist() == ["s1w1", "s1w5"]
    assert ratings[["l1", "l2"]].to_numpy().ravel() == pytest.approx([0.5, 0.5, 1 / 3, 1])
    assert list(ratings.attrs["pairs"].values()) == [3, 1, 1]


@pytest.mark.parametrize(
    ("paragraph", "prefix", "original", "expected"),
    [
        ("So,3 we grasp it, at last.", "So we", "grasp it", ("So we", ", at last.", True)),
        ("We did not grasp it all.", "We did not", "did not grasp it", ("We", "all.", False)),
        ("We grasp and keep the points well.", "We", "grasp the point", ("We", "well.", False)),
    ],
)
def test_alignment(paragraph, prefix, original, expected):
    paragraphs = {discourses._extract_letters(text): text for text in ["Something else.", paragraph]}
    assert (
        discourses.align_with_paragraph(prefix, original, original, original.replace("grasp", "get"), paragraphs)
        == expected
    )
