"""TEI and Wikipedia extracts give their running text, or are rejected."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.corpora.chunks import read_chunks

SOLD, SLICED, CHASED = "sell|farmer|horse", "slice|baker|bread", "chase|dog|cat"


def list_contexts(path):
    return ["|".join(row[:3]) for row in mp.verb_contexts(path).to_numpy()]


def write_tei(directory, body, doctype=""):
    path = directory / "text.xml"
    path.write_text(f'{doctype}<TEI xmlns="http://www.tei-c.org/ns/1.0"><text><p>{body}</p></text></TEI>', "utf-8")
    return path


def read_running_text(path):
    return " ".join(" ".join(piece.content for piece in read_chunks([path])).split())


@pytest.mark.parametrize(
    ("name", "expected"),
    {
        "tei_cb.xml": [CHASED],
        "tei_column_break.xml": [SLICED],
        "tei_entity.xml": ["feed|boy|dog", SOLD],
        "tei_gapword.xml": ["sell|farmer|"],
        "tei_index.xml": [SOLD],
        "tei_inside_word.xml": [SLICED],
        "tei_label.xml": [SOLD],
        "tei_note_nospace.xml": [CHASED, "feed|boy|horse"],
        "tei_pb_word.xml": [CHASED],
        "tei_spoken.xml": ["feed||dog", SOLD],
        "tei_stage.xml": [SOLD],
        "tei_two_readings.xml": [SLICED],
        "tei_utf16.xml": [SOLD],
        "tei_w_no_space.xml": [SLICED, "wash|boy|plate"],
        "wiki_links.txt": ["have|town|market", "sell|miller|flour", SLICED],
    }.items(),
)
def test_markup_does_not_change_the_contexts(faults, name, expected):
    assert list_contexts(faults / "corpora" / name) == expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "<w>We</w><w>co</w><pc>-</pc><w>opted</w><pc>,</pc><w>John</w><w>'s</w><w>aide</w>",
            "We co-opted, John's aide",
        ),
        ("<w><w>un</w><w>done</w></w><w>work</w>", "undone work"),
        ("<w>sold</w><gap/><w>horses</w>", "sold ... horses"),
        ("the <gap/>orse and the hor<gap/> ran", "the ... and the ... ran"),
        ("the horse<lb/>man and a gov-\n<fw>12</fw>\n<pb break='no'/>ernment", "the horse man and a government"),
        ("the cat<note>A note.</note>sat", "the cat sat"),
        ("a <app><rdg>mule</rdg><lem>horse</lem></app>", "a horse"),
        ("a <app><rdg>mule</rdg><rdg>horse</rdg></app>", "a mule"),
        ("a h<subst>\n<del>a</del>\n<add>o</add>\n</subst>rse", "a horse"),
        ("see <ref target='#a'>the appendix</ref><ref target='#n'>[12]</ref>.", "see the appendix."),
        ("the 2<hi rend='sup'>nd</hi> horse<hi rend='superscript'>*</hi>", "the 2nd horse"),
    ],
)
def test_running_text_of_tei(tmp_path, body, expected):
    assert read_running_text(write_tei(tmp_path, body)) == expected


@given(
    st.lists(st.sampled_from(["the", "horse", "man", "sold", "a", "bread"]), min_size=1), st.sampled_from(["", "\n"])
)
def test_each_w_element_is_one_token(tmp_path_factory, words, separator):
    body = separator.join(f"<w>{word}</w>" for word in words)
    assert read_running_text(write_tei(tmp_path_factory.mktemp("tei"), body)).split() == words


@pytest.mark.parametrize("declaration", ['[<!ENTITY animal SYSTEM "animal.txt">]', 'SYSTEM "tei.dtd"'])
def test_an_entity_that_the_file_does_not_define_is_rejected(tmp_path, monkeypatch, declaration):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "animal.txt").write_text("horse")
    with pytest.raises(mp.InputError, match="text.xml.*animal"):
        mp.verb_contexts(write_tei(tmp_path, "The farmer sold the &animal;.", f"<!DOCTYPE TEI {declaration}>"))


@pytest.mark.parametrize("appended", ["", '\n<doc id="3" title="Cat">\nCat\n\nThe cat ate the fish.\n</doc>\n'])
def test_a_truncated_article_is_rejected(faults, tmp_path, appended):
    (tmp_path / "wiki").write_text((faults / "corpora" / "wiki_cut.txt").read_text("utf-8") + appended)
    with pytest.raises(mp.InputError, match="wiki, line 10: the article has no closing </doc>"):
        mp.verb_contexts(tmp_path)


@pytest.mark.parametrize("link", ['<a href="x">horse</a>s', "[[horse]]s", "[[Equus|horses]]"])
def test_a_link_gives_its_text(tmp_path, link):
    (tmp_path / "wiki").write_text(f'<doc id="1" title="A">\nA\n\nThe farmer sold the {link}.\n</doc>\n')
    assert list_contexts(tmp_path) == [SOLD]
