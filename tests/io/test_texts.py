"""`mp.read_texts`, on documents that are built here byte by byte."""

import io
import textwrap
import zipfile
import zlib

import pandas as pd
import pypdf
import pytest

import metaphoricity as mp
from metaphoricity.io import documents

TITLE = "An address to the town"
PARAGRAPHS = [
    "Friends, a storm of debt has swallowed our savings, and the council has buried every report that warned us. "
    "We will not drown. We will build a bridge to the next decade, and carry each family across it.",
    "The old mill still stands beside the river. Its wheel has not turned since the flood, but the officers who "
    "inspected it last spring found that its walls are sound.",
]
WORD_NAMESPACE = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def make_docx(body):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", f"<w:document {WORD_NAMESPACE}><w:body>{body}</w:body></w:document>")
    return content.getvalue()


def make_run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def make_pdf(pages, padding=b""):
    """Each page is a list of lines."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for lines in pages:
        text = "".join(f"({line}) Tj T* " for line in lines)
        stream = zlib.compress(f"BT /F 10 Tf 12 TL 50 750 Td {text}ET".encode() + padding)
        objects.append(b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(stream), stream))
        objects.append(b"<</Type/Page/Parent 2 0 R/Resources<</Font<</F 3 0 R>>>>/Contents %d 0 R>>" % len(objects))
    kids = b" ".join(b"%d 0 R" % number for number in range(5, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/MediaBox[0 0 612 792]/Count %d/Kids[%s]>>" % (len(pages), kids)
    content, offsets = b"%PDF-1.4\n", b""
    for number, body in enumerate(objects, 1):
        offsets += b"%010d 00000 n \n" % len(content)
        content += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size = len(objects) + 1
    trailer = b"trailer<</Size %d/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF\n" % (size, len(content))
    return content + b"xref\n0 %d\n0000000000 65535 f \n" % size + offsets + trailer


def encrypt_pdf(content):
    writer = pypdf.PdfWriter(clone_from=io.BytesIO(content))
    writer.encrypt("secret")
    writer.write(output := io.BytesIO())
    return output.getvalue()


@pytest.fixture
def save(tmp_path):
    def save_file(name, content):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return save_file


@pytest.mark.slow
def test_one_speech_has_the_same_verdicts_in_every_format(save, tmp_path):
    blocks = [TITLE, *PARAGRAPHS]
    lines = "\n".join(line for block in blocks for line in textwrap.wrap(block, 75))
    lines = lines.replace("\nburied", " bur-\nied").split("\n")
    markup = "".join(f"<p>{block}</p>" for block in blocks)
    save("a.txt", "\n\n".join(blocks))
    save("b.docx", make_docx("".join(f"<w:p>{make_run(block)}</w:p>" for block in blocks)))
    save("c.pdf", make_pdf([["Town records", *lines[:3], "1"], ["Town records", *lines[3:], "2"]]))
    save("d.html", f"<html><title>Site</title><nav>Home</nav><script>var a</script>{markup}<footer>Legal</footer>")
    save("e.xml", f"<TEI><teiHeader>Editors</teiHeader><text><body>{markup}</body></text></TEI>")
    by_file = dict(list(mp.metaphors(tmp_path).groupby("text")))
    expected = by_file["a.txt"][["sentence", "word", "metaphor"]].to_numpy().tolist()
    assert len(by_file) == 5 and by_file["a.txt"]["metaphor"].sum() >= 4
    for name, words in by_file.items():
        assert words[["sentence", "word", "metaphor"]].to_numpy().tolist() == expected, name


def test_word_has_tables_breaks_and_accepted_changes(save):
    changed = (
        f"{make_run('Hope ')}<w:del><w:r><w:delText>rose</w:delText></w:r></w:del><w:ins>{make_run('sank')}</w:ins>"
    )
    table = f"<w:tbl><w:tr><w:tc><w:p>{make_run('A')}<w:r><w:br/></w:r>{make_run('&lt;b')}</w:p></w:tc></w:tr></w:tbl>"
    assert mp.read_texts(save("a.docx", make_docx(f"<w:p>{changed}</w:p>{table}")))["text"][0] == "Hope sank\n\nA\n<b"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.srt",
            "1\r\n00:00:01,000 --> 00:00:02,000\r\n<i>Hope sank</i>\r\n\r\n"
            "2\r\n00:00:03,000 --> 00:00:04,000\r\nat last.\r\n",
        ),
        (
            "a.vtt",
            "WEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>Hope sank\n\n00:02.000 --> 00:03.000\nHope sank\nat last.\n",
        ),
        ("a.txt", "<!DOCTYPE html><p>Hope <b>s</b>ank\n at last.<sup><a href='#1'>1</a></sup>"),
        ("a.htm", "<header>Site</header><main><p>Hope sank at last.</p></main><div>Cookies</div>"),
        ("a.txt", "Hope sank at last.".encode("utf-16")),
    ],
)
def test_other_documents_give_their_running_text(save, name, content):
    assert mp.read_texts(save(name, content)).to_dict("list") == {"id": [name], "text": ["Hope sank at last."]}


def test_an_unreadable_file_is_listed_with_its_cause_and_the_rest_are_read(save, tmp_path):
    files = {
        "cut.docx": (make_docx("")[:40], "damaged"),
        "cut.pdf": (b"%PDF-1.4", "damaged"),
        "cut.txt": ("Hope".encode("utf-16")[:-1], "damaged"),
        "cut.xml": ("<TEI><text><p>Hope", "damaged"),
        "empty.txt": (" \n", "empty"),
        "locked.docx": (b"\xd0\xcf\x11\xe0" + bytes(99), "encrypted"),
        "locked.pdf": (encrypt_pdf(make_pdf([["Hope sank."]])), "encrypted"),
        "old.rtf": (r"{\rtf1 Hope}", "Save it as .docx"),
        "photo.png": (b"\x89PNG\0\0", "binary data"),
        "scan.pdf": (make_pdf([[]]), "scanned"),
        "speakers.csv": ("id,text\n1,a", "a table"),
    }
    for name, (content, _) in files.items():
        save(name, content)
    with pytest.raises(mp.InputError, match="No text can be read. cut.docx: it is damaged"):
        mp.read_texts(tmp_path)
    save("news/good.txt", "Hope sank.")
    with pytest.warns(UserWarning, match="Skipped 11 of 12 texts"):
        texts = mp.read_texts(tmp_path)
    assert texts.to_dict("list") == {"id": ["news/good.txt"], "text": ["Hope sank."], "group": ["news"]}
    assert [name for name, (_, cause) in files.items() if cause not in texts.attrs["skipped"][name]] == []


def test_a_page_without_text_is_named(save):
    with pytest.warns(UserWarning, match="a.pdf: these pages are blank or scanned: 2"):
        assert mp.read_texts(save("a.pdf", make_pdf([["Hope sank."], []])))["text"][0] == "Hope sank."


def test_a_file_that_expands_past_the_limit_is_rejected(save, monkeypatch):
    monkeypatch.setattr(documents, "MAX_EXPANDED_MEGABYTES", 1)
    for file in (save("a.docx", make_docx(" " * 2**21)), save("a.pdf", make_pdf([["Hope"]], b" " * 2**21))):
        with pytest.raises(mp.InputError, match="expands? .* limit of 1 MB"):
            mp.read_texts(file)


def test_the_limit_counts_characters_and_not_bytes(save, monkeypatch):
    monkeypatch.setattr("metaphoricity.io.texts.MAX_CHARACTERS", 30)
    assert len(mp.read_texts(save("a.txt", "Hope sank there.".encode("utf-16")))["text"][0]) == 16
    with pytest.raises(mp.InputError, match="30 characters"):
        mp.read_texts(save("a.txt", "Hope sank there." * 2))


def test_a_table_keeps_its_metadata(faults, save):
    texts = mp.read_texts(faults / "tables" / "metadata.csv")
    assert texts.iloc[1].to_dict() == {
        "id": "s2",
        "text": "We built a wall of debt.",
        "speaker": "Bob",
        "year": 2020,
        "party": "Right",
    }
    file = save("a.csv", "Text;Speech;GROUP;Age;Code\nx;Hope sank.;NA;NA;007\ny;It rose.;;40;008\n")
    texts = mp.read_texts(file, text_column="speech")
    assert list(texts) == ["id", "text", "text_own", "group", "Age", "Code"]
    assert texts.astype(object).fillna("-").to_numpy().tolist() == [
        ["1", "Hope sank.", "x", "NA", "-", "007"],
        ["2", "It rose.", "y", "-", 40, "008"],
    ]
    with pytest.raises(mp.InputError, match="row 3: id 'a' is empty or repeated"):
        mp.read_texts(save("a.csv", "id,text\na,It rained.\na,It snowed.\n"))


@pytest.mark.parametrize("name", ["blank_answer.csv", "na_answer.csv"])
def test_an_empty_answer_is_listed(faults, name):
    with pytest.warns(UserWarning, match=r"row 3 \(id p2\): it is empty"):
        assert mp.read_texts(faults / "tables" / name)["id"].tolist() == ["p1", "p3"]


def test_a_row_that_is_only_na_is_listed(save):
    with pytest.warns(UserWarning, match="row 3: it is empty"):
        assert len(mp.read_texts(save("a.csv", "text\nHope sank.\nN/A\n"))) == 1


def test_a_long_cell_is_read(save):
    assert len(mp.read_texts(save("a.csv", f"id,text\n1,{'a' * 150_000}\n"))["text"][0]) == 150_000


def test_a_frame_or_series_keeps_its_index_as_ids():
    frame = pd.DataFrame({"Text": ["It rose. ", "Hope sank.", None], "speaker": ["Bob", "Ann", "Cy"]})
    frame = frame.sort_values("speaker")
    for source in (frame, frame["Text"]):
        with pytest.warns(UserWarning, match="2: it is empty"):
            assert mp.read_texts(source)[["id", "text"]].to_numpy().tolist() == [[1, "Hope sank."], [0, "It rose. "]]
    with pytest.raises(mp.InputError, match="reset_index"):
        mp.read_texts(pd.concat([frame, frame]))
