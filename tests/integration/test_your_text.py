"""Notebook 33 under plain papermill."""

import shutil
import subprocess
import sys

import openpyxl
import pandas as pd

from metaphoricity.report.notebooks import NOTEBOOKS


def run_notebook(directory, *options):
    """Return the directory of the new results."""
    earlier = set(directory.glob("results/*"))
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / "33_your_text.ipynb", "out.ipynb"]
    subprocess.run([*command, "-p", "results_folder", "results", *options], cwd=directory, check=True)
    [results] = set(directory.glob("results/*")) - earlier
    return results


def test_two_rounds_of_corrections_on_a_directory_with_a_numeric_name(faults, tmp_path):
    texts = shutil.copytree(faults / "texts" / "2024_01", tmp_path / "2024_01")
    for name in ("pdf_fffe.txt", "gutenberg.txt"):
        shutil.copy(faults / "texts" / name, texts)
    (texts / "cut.docx").write_bytes(b"PK")
    first = run_notebook(tmp_path, "-p", "texts", "2024_01")
    tables = pd.read_excel(first / "text_results.xlsx", None)
    assert tables["by_text"].set_index("text")["words"].to_dict() == {
        "a.txt": 4,
        "gutenberg.txt": 4,
        "pdf_fffe.txt": 10,
    }
    assert (tables["texts_skipped"]["text"].item(), tables["not_counted"]["words"].item()) == ("cut.docx", 40)

    workbook = openpyxl.load_workbook(first / "corrections.xlsx")
    sheet = workbook.active
    sheet["E4"], sheet["I1"], sheet["I4"] = "yes", "My note", "odd"  # *the*, in a.txt
    sheet.delete_rows(6, 99)
    workbook.save(tmp_path / "mine.xlsx")
    second = run_notebook(tmp_path, "-p", "texts", "2024_01", "-p", "corrections_file", "mine.xlsx")
    kept = pd.read_excel(second / "corrections.xlsx")
    assert kept.loc[2, ["word", "metaphor", "tagger", "My note"]].tolist() == ["the", "yes", "no", "odd"]
    assert (len(kept), kept["metaphor"].count()) == (18, 4)


def test_a_tables_metadata_is_in_the_results(faults, tmp_path):
    results = run_notebook(tmp_path, "-p", "texts", faults / "tables" / "metadata.csv")
    tables = pd.read_excel(results / "text_results.xlsx", None)
    for table in (pd.read_csv(results / "words.csv"), tables["results"], tables["by_text"]):
        assert table.query("text == 's2'").iloc[0][["speaker", "year", "party"]].tolist() == ["Bob", 2020, "Right"]


def test_texts_may_be_a_list(tmp_path):
    results = run_notebook(tmp_path, "-y", "texts: ['Hope sank.', 'It rose, then fell.']")
    assert pd.read_csv(results / "words.csv").groupby("text").size().to_dict() == {1: 2, 2: 4}
