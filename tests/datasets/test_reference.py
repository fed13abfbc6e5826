"""The reference corpus: its download from a local Git repository, its concordance and its shipped counts."""

import subprocess

import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.corpora.concordance import find_concordance_lines
from metaphoricity.datasets import reference, shipped

NOVEL = "The man butchered the song in the hall of the old town by the river. The man butchered the pig. "


@pytest.fixture
def reference_directory(tmp_path, monkeypatch):
    """Redirect the Git sources to a local repository, and return the directory that they are downloaded to."""
    repository = tmp_path / "local" / "texts"

    def run_git(*arguments):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@b", *arguments]
        return subprocess.check_output(command, cwd=repository, text=True)

    texts = {
        "wikipedia": '<doc id="1" title="T">\nT\n\nThe farmer sold the horse.\n</doc>\n',
        "eltec": f"<TEI><text><body><p>{NOVEL}</p></body></text></TEI>",
        "novels": NOVEL.upper(),
    }
    for part, text in texts.items():
        (repository / part).mkdir(parents=True)
        (repository / part / "a.txt").write_text(text)
    (repository / "novels" / "b.txt").write_text("The farmer sold the horse.")
    for arguments in (["init"], ["add", "."], ["commit", "-m", "texts"]):
        run_git(*arguments)
    commit = run_git("rev-parse", "HEAD").strip()
    git_sources = {part: reference.GitSource("local/texts", commit, (part,)) for part in texts}
    monkeypatch.setattr(reference, "GIT_SOURCES", git_sources)
    environment = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{tmp_path.as_uri()}/.insteadOf",
        "GIT_CONFIG_VALUE_0": "https://github.com/",
        "METAPHORICITY_DATA": str(tmp_path / "data"),
        "METAPHORICITY_MIRROR": str(tmp_path),
    }
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    return tmp_path / "data" / "raw" / "reference"


def test_each_part_is_downloaded_and_a_second_edition_of_a_novel_is_excluded(reference_directory):
    with pytest.raises(mp.Unavailable, match="Open American National Corpus"):
        reference.list_reference_files()
    (reference_directory / "oanc").mkdir()
    (reference_directory / "oanc" / "a.txt").write_text("The clerk sold the house.")
    actual = {part: [file.name for file in files] for part, files in reference.list_reference_files().items()}
    assert actual == {"oanc": ["a.txt"], "wikipedia": ["a.txt"], "eltec": ["a.txt"], "novels": ["b.txt"]}


def test_the_error_for_a_missing_commit_names_the_target_directory(reference_directory, monkeypatch):
    monkeypatch.setitem(reference.GIT_SOURCES, "novels", reference.GitSource("local/texts", "0" * 40, ("novels",)))
    with pytest.raises(mp.Unavailable, match="Put it in .*novels"):
        reference.fetch_part("novels")
    assert list(reference_directory.iterdir()) == []


def test_a_concordance_line_has_its_offset_and_the_preceding_sentences_of_its_article(tmp_path):
    text = (
        '<doc id="1" title="A">\nOld news.\n</doc>\n<doc id="2" title="B">\nIt rained. Mr. Lee took the boxes.\n</doc>'
    )
    (tmp_path / "wiki").write_text(text)
    [line] = find_concordance_lines([tmp_path / "wiki"], lambda _: [("take", "", "box", 5), ("take", "", "news", 5)])
    assert (line.start, line.sentence) == (text.index("Mr."), "Mr. Lee took the boxes.")
    assert line.preceding_sentences == ["It rained."]


def test_non_verbs_are_excluded_from_the_counts(load_notebook):
    verbs = ["google", "colour", "give up", "give an-24", "give", "co-give"]
    non_verbs = ["betwixt", "chloroplast", "re", "well-give", "give-"]
    counts = pd.DataFrame({"verb": verbs + non_verbs, "subject": "", "object": "it", "count": 1})
    actual = load_notebook("build/corpus").select_real_verbs(counts, {"color", "give"}).set_index("verb")["count"]
    assert actual.to_dict() == {"co-give": 1, "colour": 1, "give": 2, "give up": 1, "google": 1}


@pytest.mark.slow
def test_the_shipped_counts_match_the_papers_in_size_and_structure():
    counts = shipped.read_counts()
    verbs = set(counts["verb"].unique())
    assert shipped.COUNTS.stat().st_size < 30e6 and pd.read_csv(shipped.PARTS)["words"].sum() > 95e6
    assert {"bring", "create", "give up"} <= verbs and "betwixt" not in verbs
    assert (counts["count"] == 1).any() and ((counts["subject"] != "") & (counts["object"] != "")).any()
    assert mp.pom().set_index("verb")["occurrences"]["bring"] <= counts["count"][counts["verb"] == "bring"].sum()
