import bz2

import numpy as np
import openpyxl
import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.io import judgements
from metaphoricity.io.vectors import read_vectors
from metaphoricity.io.word_tables import read_counts, read_emotions

DUNN = 'verb,sentence,l1,l2\nsee,"I see, café; “so”.",0.1,0.25\nnull,nan,1,0.5\n'
EXPECTED = {"verb": ["see", "null"], "sentence": ["I see, café; “so”.", "nan"], "l1": [0.1, 1.0], "l2": [0.25, 0.5]}
SEMICOLONS = 'Verb ; SENTENCE;L1;L2\r\nSee;"I see, café; “so”.";0,1;25%\r\nnull;nan;1;0,5\r\n'


@pytest.fixture
def save_file(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    "content",
    [
        DUNN,
        DUNN.encode("utf-8-sig"),
        DUNN.encode("utf-16"),
        DUNN.replace("\n", "\r"),
        "Dunn's ratings, 2014\n\n" + DUNN.replace("\n", ",,\n,,,\n"),
        SEMICOLONS.encode("cp1252"),
        "verb\tsentence\tl1\tl2\nsee\tI see, café; “so”.\t0,1\t0.25\nnull\tnan\t1\t.5",
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(save_file, content):
    assert judgements.read_dunn_ratings(save_file(content)).to_dict("list") == EXPECTED


def test_a_workbook_with_a_cover_sheet_reads_the_same(tmp_path):
    with pd.ExcelWriter(tmp_path / "dunn.xlsx") as writer:
        pd.DataFrame({"Notes": ["none"]}).to_excel(writer, sheet_name="cover")
        pd.DataFrame(EXPECTED).to_excel(writer, sheet_name="data", startrow=2, startcol=1, index=False)
    assert judgements.read_dunn_ratings(tmp_path / "dunn.xlsx").to_dict("list") == EXPECTED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("verb,sentence,l1\nsee,a,1", "no column named l2"),
        ("verb,sentence,l1,l2\n", "no rows"),
        ("verb,sentence,l1,l2,L2\nsee,a,1,1,1", "two columns are named l2"),
        (DUNN + "\nsee,a,0.5,83.3", "row 5: l2 '83.3' is not between 0 and 1"),
        (DUNN + "see,a,high,1", "row 4: l1 'high' is not a number"),
        (DUNN + "see,a,,1", "row 4: l1 '' is not a number"),
        (DUNN + "see,a, b,0.5,1", "row 4: more cells"),
        (DUNN + 'see,"a,0.5,1\nsee,b,0.5,1', "row 4: a quotation mark"),
        (DUNN + ",a,0.5,1", "row 4: verb '' is empty"),
    ],
)
def test_a_faulty_table_names_file_row_and_cause(save_file, content, message):
    with pytest.raises(mp.InputError, match=f"table.csv.*{message}"):
        judgements.read_dunn_ratings(save_file(content))


def test_items_keep_their_ids_order_and_other_columns(save_file):
    items = mp.read_items(
        save_file("ID,Before,Metaphorical,Literal,Original,List\n007,We,grasp,get,MET,b\n1,,buy it,believe it,,a")
    )
    assert items[["id", "before", "after", "pair", "list"]].to_numpy().tolist() == [
        ["007", "We", "", "grasp / get", "b"],
        ["1", "", "", "buy / believe", "a"],
    ]
    assert items["original"].fillna("none").tolist() == ["metaphorical", "none"]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,We,buy,believe,", "its id is that of an earlier row"),
        ("b,We,Grasp,grasp.,", "the two candidates are the same"),
        ("b,We,,get,", "the metaphorical candidate has no word"),
        ("b,We,grasp,get,ironic", "original 'ironic' is not one of"),
        (f"b,{'long ' * 10_001},grasp,get,", "before is longer than 50,000"),
    ],
    ids=range(5),
)
def test_faulty_items_are_refused(save_file, row, message):
    with pytest.raises(mp.InputError, match=f"row 3: {message}"):
        mp.read_items(save_file(f"id,before,metaphorical,literal,original\na,We,grasp,get,lit\n{row}"))


def test_counts_are_summed_and_an_ambiguous_thousand_is_refused(save_file):
    table = "verb;subject;object;count\nSee;;nan;2\nsee;;nan;1e+05\n"
    assert read_counts(save_file(table)).to_numpy().tolist() == [["see", "", "nan", 100_002]]
    with pytest.raises(mp.InputError, match="row 4: count '1,000'"):
        read_counts(save_file(table + "see;;cat;1,000"))


@pytest.mark.parametrize("first", ["word", ""])
def test_memolon(save_file, first):
    lexicon = (
        f"{first}\tvalence\tarousal\tdominance\tjoy\tanger\tsadness\tfear\tdisgust\nnull\t7\t4\t6\t2.5\t1\t1.5\t1\t1\n"
    )
    assert read_emotions(save_file(lexicon, "en.tsv")).to_numpy().tolist() == [["null", 2.5, 1, 1.5, 1, 1]]


def test_vectors_with_and_without_a_header(save_file, tmp_path):
    lines = "cash 3 4\nnan 0 2\n"
    files = [
        save_file("2 2\n" + lines, "w2v.txt"),
        save_file(lines, "deps.words"),
        save_file(bz2.compress(lines.encode()), "deps.words.bz2"),
    ]
    read_vectors(files[0]).save_word2vec_format(tmp_path / "w2v.bin", binary=True)
    for file in [*files, tmp_path / "w2v.bin"]:
        vectors = read_vectors(file)
        assert vectors.index_to_key == ["cash", "nan"]
        np.testing.assert_array_equal(vectors.vectors, [[3, 4], [0, 2]])
    with pytest.raises(mp.InputError, match="cut.txt"):
        read_vectors(save_file("3 2\n" + lines, "cut.txt"))


def test_text_vectors_are_not_taken_for_binary_by_a_part_of_their_name(faults):
    np.testing.assert_allclose(read_vectors(faults / "vectors.bin.txt")["cat"], [0.3, 0.4])
    assert read_vectors(faults / "vectors_blank_end.txt").index_to_key == ["dog", "cat", "hen"]


@pytest.mark.parametrize(
    ("name", "skipped", "words"),
    [
        ("twice", "line 3 .a repeated", 2),
        ("space", "line 5 .a word with a space", 3),
        ("bad_utf8", "line 5 .not UTF", 3),
    ],
)
def test_a_vector_that_is_skipped_is_named(faults, name, skipped, words):
    with pytest.warns(UserWarning, match=f"vectors_{name}.txt: skipped 1, .*{skipped}"):
        vectors = read_vectors(faults / f"vectors_{name}.txt")
    assert (len(vectors), vectors["dog"][:2].tolist()) == (words, [1, 0])


@pytest.mark.parametrize("line", ["hen 1", "hen 1 x"])
def test_a_broken_vector_is_refused_by_its_line(save_file, line):
    with pytest.raises(mp.InputError, match="line 3: not a word and 2 numbers"):
        read_vectors(save_file(f"dog 1 0\n\n{line}\n", "vectors.txt"))


def test_real_vectors_read_as_gensim_reads_them():
    from gensim.models import KeyedVectors
    from gensim.test.utils import datapath

    for name, headless in [("test_glove.txt", True), ("EN.1-10.cbow1_wind5_hs0_neg10_size300_smpl1e-05.txt", False)]:
        actual, expected = (
            read_vectors(datapath(name)),
            KeyedVectors.load_word2vec_format(datapath(name), no_header=headless),
        )
        assert actual.index_to_key == expected.index_to_key
        np.testing.assert_array_equal(actual.vectors, expected.vectors)


def test_a_judgement_sheet_keeps_text_as_text_and_reads_back(tmp_path):
    file, ids = tmp_path / "sheet.xlsx", pd.Series(["a", "b", "c"])
    judgements.write_judgement_sheet(pd.DataFrame({"id": ids, "sentence": "=SUM(A1)", "in_wordnet": ""}), file)
    assert judgements.read_judgement_sheet(file, ids).count() == 0
    book = openpyxl.load_workbook(file)
    assert (book.active["B2"].value, book.active["B2"].data_type) == ("=SUM(A1)", "s")
    book.active["C2"], book.active["C4"] = "Yes ", "n"
    book.save(file)
    judgements.write_judgement_sheet(
        pd.DataFrame({"id": ids, "in_wordnet": ""}), file
    )  # a rerun must not undo the work
    assert judgements.read_judgement_sheet(file, ids).dropna().to_dict() == {"a": True, "c": False}
    with pytest.raises(mp.InputError, match="row 4: id 'c' is not one of the exported uses"):
        judgements.read_judgement_sheet(file, ids[:2])


@pytest.mark.parametrize("separator", [", ", ";", "\t"])
def test_verbs_may_stand_in_one_row(tmp_path, separator):
    (tmp_path / "verbs.txt").write_text(separator.join(["grasp", "devour", "attack"]) + "\n\n")
    assert mp.pom(tmp_path / "verbs.txt")["lemma"].tolist() == ["grasp", "devour", "attack"]


def test_a_file_name_is_not_looked_up_as_a_verb():
    with pytest.raises(mp.InputError, match=r"Path\('list.csv'\)"):
        mp.pom("list.csv")
