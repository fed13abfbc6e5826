import bz2
import gzip
import lzma
import shutil
import tarfile

import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.corpora import chunks, counting
from metaphoricity.corpora.chunks import CHUNK_BYTES, read_chunks

TEXT = "The dogs chased\na cat.\n\nThe café sold bread. The dog chased the cats.\n"
EXPECTED = [["chase", "dog", "cat", 2], ["sell", "café", "bread", 1]]
SENTENCES = ["The dogs chased a cat", "The café sold bread", "The dog chased the cats"]
BNC = (
    "<?xml version='1.0'?><bncDoc><teiHeader><title>Editors wrote headers.</title></teiHeader><wtext>"
    "<s><w>The </w><mw><w>dogs </w><w>chased</w></mw><gap/><w>a </w><w>cat</w><c>.</c></s>"
    "<s><w>The </w><w>café </w><pause/><w>sold </w><w>bread</w><c>.</c></s>"
    "<s><w>The </w><w>dog </w><w>chased </w><w>the </w><w>cats</w></s></wtext></bncDoc>"
)
UKWAC = '<text id="a&b">\n' + "".join(
    "<s>\n" + "".join(f"{word}\tX\t{word}\n" for word in sentence.split()) + ".\tSENT\t.\n</s>\n"
    for sentence in SENTENCES
)


def make_conllu(verb, subject, object_):
    words = [(subject, "NOUN", 2, "nsubj"), (verb, "VERB", 0, "root"), (object_, "NOUN", 2, "obj")]
    lines = [
        f"{index}\t{lemma}\t{lemma}\t{word_class}\t_\t_\t{head}\t{relation}\t_\t_\n"
        for index, (lemma, word_class, head, relation) in enumerate(words, 1)
    ]
    return "".join(lines) + "\n"


CONLLU = "# newdoc\n" + make_conllu("chase", "dog", "cat") * 2 + make_conllu("sell", "café", "bread")
COUNTS = "Verb;Subject;Object;Count\nchase;dog;cat;2\nsell;café;bread;1\n"
FILE_CONTENTS = {
    "a.txt": TEXT.encode(),
    "windows.txt": TEXT.replace("\n", "\r\n").encode("cp1252"),
    "notepad.txt": TEXT.encode("utf-16"),
    "marked": TEXT.encode("utf-8-sig"),
    "a.txt.gz": gzip.compress(TEXT.encode()),
    "a.bz2": bz2.compress(TEXT.encode()),
    "A.CONLLU.XZ": lzma.compress(CONLLU.encode()),
    "conllu.txt": CONLLU.replace("\n", "\r\n").encode("utf-8-sig"),
    "A00.xml": BNC.encode(),
    "UKWAC-1.xml.gz": gzip.compress(UKWAC.encode("latin-1")),
    "counts.csv": COUNTS.encode(),
    "counts.txt.gz": gzip.compress(COUNTS.replace(";", "\t").encode()),
}


@pytest.fixture(autouse=True)
def empty_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path_factory.mktemp("data")))


def count_rows(*arguments, **options):
    return mp.verb_contexts(*arguments, **options).to_numpy().tolist()


@pytest.mark.parametrize("name", FILE_CONTENTS)
def test_every_format_gives_the_same_counts(tmp_path, name):
    (tmp_path / name).write_bytes(FILE_CONTENTS[name])
    assert count_rows(tmp_path / name) == EXPECTED


@pytest.mark.parametrize("archive_format", [None, "zip", "gztar"])
def test_directories_and_archives_sum_their_files_and_skip_hidden_ones(tmp_path, archive_format):
    directory = tmp_path / "corpus" / "inner"
    directory.mkdir(parents=True)
    for name, content in (
        FILE_CONTENTS | {".DS_Store": b"\0\1", "copy.txt": FILE_CONTENTS["a.txt"], "empty.txt": b""}
    ).items():
        (directory / name).write_bytes(content)
    corpus = (
        shutil.make_archive(tmp_path / "packed", archive_format, directory.parent)
        if archive_format
        else directory.parent
    )
    with pytest.warns(UserWarning, match=r"found in [^,]*empty.txt\.$"):
        assert count_rows(corpus) == [[*context, 13 * count] for *context, count in EXPECTED]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("paper.pdf", b"%PDF-1.4 words", "not plain text"),
        ("letter.docx", b"PK\3\4\0\0", "not plain text"),
        ("page.html", b"<!DOCTYPE html><p>Dogs bark.</p>", "not plain text"),
        ("tagged.txt", b"dogs\tNNS\tdog\n" * 9, "not plain text"),
        ("cut.gz", FILE_CONTENTS["a.txt.gz"][:-12], "cannot be read"),
        ("cut.xml", FILE_CONTENTS["A00.xml"][:-30], "cannot be read"),
        ("wrong.conllu", CONLLU.replace("\t2\t", "\t9\t").encode(), "line 2: the head"),
        ("tweets.csv", b"id,text\n1,Dogs bark.\n", "no column named"),
        ("endless.txt", b"a" * 2_000_000, "exceeds 772,000 bytes"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, name, content, cause):
    (tmp_path / "a.txt").write_text(TEXT)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(mp.InputError, match=f"{name}.*{cause}"):
        mp.verb_contexts(tmp_path)


def test_a_file_in_an_archive_is_named_and_nothing_is_unpacked(tmp_path):
    (tmp_path / "bad.pdf").write_bytes(b"%PDF")
    with tarfile.open(tmp_path / "corpus.tgz", "w:gz") as archive:
        archive.add(tmp_path / "bad.pdf", "../up/bad.pdf")
    with pytest.raises(mp.InputError, match="corpus.tgz/../up/bad.pdf"):
        mp.verb_contexts(tmp_path / "corpus.tgz")
    assert not (tmp_path.parent / "up").exists()


@pytest.mark.parametrize("missing", ["", "nowhere", "empty"])
def test_a_missing_or_empty_corpus_is_rejected(tmp_path, monkeypatch, missing):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    with pytest.raises(mp.InputError, match="no such file|no files"):
        mp.verb_contexts(missing)


def test_each_file_that_gives_no_context_is_named_on_every_run(tmp_path):
    for name, text in {"a.txt": TEXT, "b.txt": "It rains.", "c.txt": "It rains.", "d.csv": ""}.items():
        (tmp_path / name).write_text(text, "utf-8")
    tarfile.open(tmp_path / "e.tar", "w").close()
    for _ in range(2):
        with pytest.warns(UserWarning, match="found in [^,]*b.txt, .*c.txt, .*d.csv, .*e.tar"):
            assert count_rows(tmp_path) == EXPECTED
    with pytest.raises(mp.InputError, match="No verb .*b.txt"):
        count_rows(tmp_path / "b.txt")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_an_error_in_a_later_chunk_has_its_line_in_the_file(tmp_path, line_end):
    (tmp_path / "long").write_text(make_conllu("chase", "dog", "cat") * 1500 + "1\tdog", newline=line_end)
    with pytest.raises(mp.InputError, match="long, line 6001: CoNLL-U has 10 columns"):
        count_rows(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("text", [CONLLU, UKWAC, TEXT, TEXT.replace("\n", " ")])
def test_chunks_are_small_and_end_between_sentences(tmp_path, text):
    (tmp_path / "long").write_text(text * 3000, "utf-8")
    contents = [chunk.content for chunk in read_chunks([tmp_path / "long"])]
    assert "".join(contents) == text * 3000
    assert len(contents) > 2
    assert max(map(len, contents)) < 2 * CHUNK_BYTES
    assert all(content.rstrip(" ").endswith(("\n\n", "</s>\n", ".", ".\n")) for content in contents)


def test_an_interrupted_run_resumes_and_a_new_file_is_the_only_one_parsed(tmp_path, monkeypatch):
    counted_files, count_shard = [], counting.count_shard

    def interrupt_once(shard, pronouns):
        counted_files.extend(chunk.file[-1] for _, chunk in shard)
        if counted_files == ["a", "b"]:
            raise KeyboardInterrupt
        return count_shard(shard, pronouns)

    monkeypatch.setattr(counting, "count_shard", interrupt_once)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", len(make_conllu("a", "dog", "cat")) * 750 + 1)
    for name in "ab":
        (tmp_path / name).write_text(make_conllu(name, "dog", "cat") * 750)  # each fills a shard
    with pytest.raises(KeyboardInterrupt):
        mp.verb_contexts(tmp_path)
    (tmp_path / "c").write_text(make_conllu("a", "dog", "cat"))
    assert count_rows(tmp_path) == [["a", "dog", "cat", 751], ["b", "dog", "cat", 750]]
    assert counted_files == ["a", "b", "b", "c"]


@pytest.mark.slow
def test_all_cores_and_a_dask_cluster_give_identical_counts(tmp_path, monkeypatch):
    from distributed import LocalCluster

    corpus = tmp_path / "corpus"
    corpus.mkdir()
    (corpus / "parsed.conllu").write_text(
        "".join(make_conllu(f"v{n % 7}", f"s{n % 11}", "cat") for n in range(77 * 60))
    )
    (corpus / "text.txt").write_text(TEXT, "utf-8")
    expected = EXPECTED + sorted([f"v{verb}", f"s{noun}", "cat", 60] for verb in range(7) for noun in range(11))
    assert count_rows(corpus) == expected
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path / "other cache"))
    with LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as cluster:
        assert count_rows(corpus, scheduler=cluster.scheduler_address) == expected
        assert cluster.scheduler.n_tasks >= 5


def test_totals_are_right_across_compactions():
    accumulator = counting._CountAccumulator()
    for _ in range(5):
        accumulator.add_rows([(f"v{n % 1000}", "", "x", 1) for n in range(101_000)])
    assert set(accumulator.to_frame()["count"]) == {505}


@pytest.mark.slow
def test_a_corpus_feeds_the_frequency_predictor(tmp_path, make_items):
    (tmp_path / "a.txt").write_text(
        "The mill sucked the workers in. The city sucked its workers in. Wages attract workers."
    )
    items = make_items(("The mill", "sucks in workers", "attracts workers", "."))
    scored = mp.predict(items, "frequency", corpus=tmp_path)
    assert scored.loc[0, ["count_metaphorical", "count_literal"]].tolist() == [2, 1]
    counts_file = tmp_path / "counts.csv"
    mp.verb_contexts(tmp_path).to_csv(counts_file, index=False)
    for counts in (counts_file, pd.read_csv(counts_file)):
        pd.testing.assert_frame_equal(mp.predict(items, "frequency", counts=counts), scored)
