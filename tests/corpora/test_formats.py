"""Corpus formats that are read, and those that are rejected with their file, line and cause."""

from pathlib import Path

import pytest

import metaphoricity as mp
from metaphoricity.nlp.normalization import prepare_for_parser, split_paragraphs

FAULTS = Path(__file__).parents[1] / "cases" / "faults"
SOLD = "The farmer sold the horse."


def list_contexts(file):
    return ["|".join(row[:3]) for row in mp.verb_contexts(file).to_numpy()]


@pytest.fixture
def write_corpus(tmp_path):
    def write_text(text):
        (tmp_path / "a.txt").write_text(text, "utf-8")
        return tmp_path / "a.txt"

    return write_text


def join_with_tabs(*lines):
    return "".join(line.replace(" ", "\t") + "\n" for line in lines)


def make_pukwac(*lines):
    return "<s>\n" + join_with_tabs(*lines) + "</s>\n"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("pukwac_are.txt", "read||book"),
        ("hyphenated.txt", "destroy|government|evidence"),
        ("ligatures.txt", "finish|officer|file"),
        ("one_bad_byte.txt", "open|mother|door sell|farmer|café"),
    ],
)
def test_files_that_are_read(name, expected):
    assert list_contexts(FAULTS / name) == expected.split()


@pytest.mark.parametrize(
    ("name", "line", "cause"),
    [
        ("lempos.vert", 4, "'chase-v' has a word class"),
        ("two_columns.vrt", 1, "markup"),
        ("other_labels.conll", 1, "relation 'SBJ'"),
        ("spoken.xml", 1, "markup"),
        ("no_blank_line.conllu", 5, "expected token index 4, got '1'"),
        ("truncated.conllu", 6, "this line has 4"),
        ("no_pos.conllu", 1, "part of speech"),
        ("space_separated.conllu", 1, "tagged text"),
        ("tagged.txt", 1, "tagged text"),
        ("not_english.txt", 1, "not English"),
    ],
)
def test_files_that_are_rejected(name, line, cause):
    with pytest.raises(mp.InputError, match=f"{name}, line {line}: .*{cause}"):
        list_contexts(FAULTS / name)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (f"\n\n<body>{SOLD}</body>", 3, "markup"),
        ("Sales\n" + f"<p>{SOLD}</p>\n" * 3, 2, "markup"),
        (f"% notes\n\\section{{Sales}}\n{SOLD}", 1, "markup"),
        (f'{{"id": 1, "text": "{SOLD}"}}\n', 1, "JSON"),
        (f'[\n  "{SOLD}",\n  "{SOLD}"\n]', 1, "JSON"),
        (f"1\n00:00:01,000 --> 00:00:03,500\n{SOLD}\n", 2, "subtitles"),
        (f"0:00:01.000,0:00:03.500\n{SOLD}\n", 1, "subtitles"),
        (f"WEBVTT\n\n00:01.000 --> 00:03.500\n{SOLD}\n", 1, "subtitles"),
        ("*MOT:\tthe farmer sold the horse .\n*CHI:\thorse .\n", 1, "transcript"),
        (f"1\t{SOLD}\n2\t{SOLD}\n", 1, "columns"),
        (f"id,text\n1,{SOLD}\n", 1, "columns"),
        (f'"id";"text"\n"a 1";"{SOLD}"\n"a 2";"{SOLD}"\n', 1, "columns"),
        (join_with_tabs("The DT", "dog NN", "barked VVD"), 1, "columns"),
        ("The DT B-NP\ndog NN I-NP\nbarked VBD B-VP\n", 1, "tagged"),
        ("The at\nfarmer nn\nsold vbd\nthe at\nhorse nn\n. .\n", 2, "tagged"),
        ("(S (NP (DT The) (NN dog)) (VP (VBD barked)))", 1, "tagged"),
        ("The_AT dog_NN1 barked_VVD ._.", 1, "tagged"),
        ("The|DET dog|NOUN barked|VERB", 1, "tagged"),
        ("det(dog-2, The-1)\nnsubj(chased-3, dog-2)\ndet(cat-5, a-4)\nobj(chased-3, cat-5)\n", 1, "code"),
        ("the 90\nfarmer 4\nsell 3\nhorse 3\n" * 2, 1, "list of words"),
        (f"{SOLD}\n\0", 2, "binary"),
        ("The \x1b[31mfarmer\x1b[0m sold the horse.", 1, "binary"),
        ("Le fermier a vendu son cheval au marché, et sa femme achète du pain.", 1, "not English"),
        ("De boer verkocht het paard en de kinderen aten het brood.", 1, "not English"),
        ("El granjero vendió el caballo y los niños comen pan.", 1, "not English"),
        ("Der Bauer verkaufte das Pferd.", 1, "not English"),
        ("Фермер продал лошадь, а дети съели хлеб.", 1, "not English"),
        ("农夫卖了马。孩子们吃了面包。狗追猫。猫跑了。", 1, "not English"),
        (make_pukwac("Der ART d", "Bauer NN Bauer", "verkaufte VVFIN verkaufen", "Pferde NN Pferd"), 2, "not English"),
        (make_pukwac("Dogs NNS dog", "bark VVP"), 3, "this line has 2"),
        (make_pukwac("1 Dogs NNS dog", "2 bark VVP bark"), 2, "this line has 4"),
        (make_pukwac("Dogs NNS dog 1 2 SBJ", "bark VVP bark 2 0 ROOT"), 2, "TreeTagger tag in column 3, got 'dog'"),
        (make_pukwac("Dogs dog NNS 1 2 nsubj", "bark bark VVP 2 0 root"), 2, "relation 'nsubj'"),
        (
            make_pukwac("Dogs dog NNS 1 3 SBJ", "bark bark VVP 3 0 ROOT", "on on RP 4 3 PRT"),
            3,
            "expected token index 2, got '3'",
        ),
        (join_with_tabs("1 Dogs dog NOUN _ _ 2 subj _ _", "2 bark bark VERB _ _ 0 root _ _"), 1, "relation 'subj'"),
        (join_with_tabs("1 Dogs dog N N _ 2 nsubj _ _", "2 bark bark V V _ 0 root _ _"), 1, "part of speech"),
        (join_with_tabs("1 Dogs dog NOUN _ _ 2 nsubj _ _"), 1, "the head is '2'"),
    ],
)
def test_other_formats_and_languages_are_rejected(write_corpus, text, line, cause):
    with pytest.raises(mp.InputError, match=f"a.txt, line {line}: .*{cause}"):
        list_contexts(write_corpus(text))


@pytest.mark.parametrize(
    "text",
    [
        SOLD,
        f"CHAPTER I\n\nTHE FAIR\n\n* * *\n\n{SOLD}",
        f'"No!"\n\n"Yes."\n\n"Why?"\n\n["Hush."]\n\n{SOLD}',
        f'"No," I said.\n"Yes," she said.\n"Well," I said, "it is so. {SOLD}"',
        f"ANNA:\tWhat is it?\nBEN:\t{SOLD}\nANNA:\tOh.\n",
        f"1.\t{SOLD}\n2.\tIt was old.\n",
        f"\t{SOLD}\n\tIt was old.\n",
        "The farmer\n  sold\n    the horse,\nand it was\n  old.",
        f"{SOLD} It was < 5 and/or > 2, as at https://example.org/a_b?c=d on 1/2/2003 <me@example.org>.",
        f"{SOLD} It was as below.\n\nYear\tPrice\tAge\n1901\t5\t2\n1902\t6\t3\n\nThat was all there was to it.",
        f'{SOLD}\n\n"Le cheval mange toujours beaucoup trop, et les enfants veulent manger aussi."',
        f"Title: The Fair\nAuthor: Anon\n[eBook #1]\n\n*** START ***\n\n{SOLD}",
        f"It is a verb, subject, object, count or tense.\n\n{SOLD}",
        f'<doc id="1" title="Fair">\nFair\n\n{SOLD}\n</doc>\n',
        "<i>The farmer</i> sold the&nbsp;horse.",
        f"<P>The Fair</P>\n\n{SOLD}",
        "The _farmer_ sold the *horse*.",
        "THE FARMER SOLD THE HORSE.",
        "It was so. THE FARMER DIDN'T SELL THE HORSE, it is true.",
        "The far-\r\n  mer sold the horse.",
        "The far\u00ad\nmer sold the horse.",
        "The farm- er sold the horse.",
        "The well-\nknown farmer sold the horse.",
        "The farmers’ve sold the horse.",
        "The farmer’ll sell the horse.",
        "The farmer’d sold the horse.",
        "The farmer'd've sold the horse.",
        "The farmers're selling the horse.",
        "The farmer did n't sell the horse .",
    ],
)
def test_prose_gives_the_contexts_of_the_clean_text(write_corpus, text):
    assert list_contexts(write_corpus(text)) == ["sell|farmer|horse"]


@pytest.mark.parametrize(
    ("raw_text", "expected"),
    [
        ("a well-\nknown, long-\nterm plan", "a well-known, long-term plan"),
        ("the Anglo-\nSaxons and Shake-\nspeare", "the Anglo-Saxons and Shakespeare"),
        ("pre-\nand post-war", "pre- and post-war"),
        ("the ofﬁ-\ncer", "the officer"),
        ("THE GOVERN-\nMENT SAW JAMES. SO DID I.", "The government saw James. So did I."),
        ("the BBC and NATO had AIDS tests", "the BBC and NATO had AIDS tests"),
        ("she'd lov'd him, and the doctor'd gone", "she'd loved him, and the doctor 'd gone"),
    ],
)
def test_text_is_normalized_for_the_parser(raw_text, expected):
    assert list(map(prepare_for_parser, split_paragraphs(raw_text))) == [expected]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            make_pukwac("Men man NNS 1 2 SBJ", "are are VBP 2 0 ROOT", "pay pay VV 3 0 ROOT", "tax tax NN 4 3 OBJ"),
            "pay||tax",
        ),
        (make_pukwac("Men man NNS 1 2 SBJ", "were be VBD 2 0 ROOT", "paid pay VVD 3 2 VC"), "pay||man"),
        (make_pukwac("Men man NNS 1 2 SBJ", "tell tell VVP 2 0 ROOT", "lies ly NNS 3 2 OBJ"), "tell|man|lie"),
        (make_pukwac("Men man NNS 1 2 SBJ", "ate eat VVD 2 0 ROOT", "nothing nothing NN 3 2 OBJ"), "eat|man|"),
        (make_pukwac("Men man NNS 1 2 SBJ", "rowed <unknown> VVD 2 0 ROOT"), "row|man|"),
        (
            join_with_tabs("1 laws law NOUN S _ 0 root _ _", "2 cut cut VERB V Tense=Past|VerbForm=Part 1 acl _ _"),
            "cut||law",
        ),
        (join_with_tabs("1 Dogs dog NNS _ _ 2 nsubj _ _", "2 bark bark VBP _ _ 0 root _ _"), "bark|dog|"),
    ],
)
def test_tagger_conventions_do_not_change_the_contexts(write_corpus, text, expected):
    assert list_contexts(write_corpus(text)) == [expected]


TEI = """<?xml version="1.0"?><!-- a > b --><?xml-model href="x"?>
<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><p>Editors wrote headers.</p></teiHeader><text>
<front><p>Printers sold copies.</p></front><body><div><head>Chapter breaks hearts</head>
<p>The <hi>farmer</hi> so<lb break="no"/>ld the <note>Scholars added notes.</note>

<pb n="2"/>
<choice><sic>hrose</sic><corr>horse</corr></choice></p><p>The dog chased the <del>rat</del> cat.</p>
<lg><l>The poet</l><l>wrote the ode.</l></lg></div></body></text></TEI>"""


def test_tei_gives_the_text_of_its_body_as_edited(tmp_path):
    (tmp_path / "novel.xml").write_text(TEI)
    assert mp.verb_contexts(tmp_path).to_numpy().tolist() == [
        ["chase", "dog", "cat", 1],
        ["sell", "farmer", "horse", 1],
        ["write", "poet", "ode", 1],
    ]
    (tmp_path / "novel.xml").write_text(TEI[:-30])
    with pytest.raises(mp.InputError, match="novel.xml: cannot be read"):
        mp.verb_contexts(tmp_path)


def test_a_wikipedia_extract_has_a_paragraph_on_each_line_and_its_titles_are_no_text(tmp_path):
    article = '<doc id="1" url="u" title="Man Bites Dog">\nThe man bites the dog\n\nEarly life\n{}\n</doc>\n'
    (tmp_path / "wiki_00").write_text(article.format("Farmers sold the horse.") * 2)
    assert mp.verb_contexts(tmp_path).to_numpy().tolist() == [["sell", "farmer", "horse", 2]]
