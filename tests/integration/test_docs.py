"""Each example in the README and the manual runs as written. A notebook also gets the demo's parameters."""

import bz2
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from metaphoricity.datasets.catalogue import SAMPLE, load_dataset
from metaphoricity.io.spreadsheets import write_workbook
from metaphoricity.pom_index.vectors import train_vectors
from metaphoricity.report.notebooks import read_defaults
from metaphoricity.report.parameters import read_profile
from metaphoricity.utils.filesystem import CHECKOUT

MANUAL = "".join(page.read_text("utf-8") for page in [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))])
COMMANDS = sorted(
    {
        line.partition(" #")[0].strip()
        for block in re.findall(r"(?s)```sh\n(.*?)```", MANUAL)
        for line in block.splitlines()
    }
)
TESTED_ELSEWHERE = ("30_your_stimuli.ipynb", "31_your_verbs.ipynb", "32_your_corpus.ipynb")  # in test_users_jobs.py


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory):
    """Holds each input file that the commands name."""
    directory = tmp_path_factory.mktemp("inputs")
    (directory / "my_novel.txt").write_text("Grief swallowed the miller.")
    shutil.copytree(CHECKOUT / "tests" / "cases" / "stored-0.4.2" / "texts", directory / "my_texts")
    shutil.copyfile(SAMPLE / "ratings.csv", directory / "dunn.csv")
    sheet = load_dataset("metaphors", sample=True)[["id"]].assign(in_wordnet="yes")
    write_workbook({"uses": sheet}, directory / "reports" / "sheets" / "judgements.xlsx")
    train_vectors(load_dataset("counts", sample=True)).save_word2vec_format(directory / "words", write_header=False)
    (directory / "deps.words.bz2").write_bytes(bz2.compress((directory / "words").read_bytes()))
    return directory


@pytest.mark.parametrize(
    "command", [line for line in COMMANDS if line.startswith(".venv/") and line.split()[1][10:] not in TESTED_ELSEWHERE]
)
def test_a_command_runs(command, input_directory, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_LAB", str(input_directory))  # keeps the results out of the checkout
    program, *arguments = shlex.split(command)
    if program.endswith("papermill"):
        notebook, *options = arguments
        names = read_defaults(Path(notebook).stem).keys() - {"model"}
        demo = {name: value for name, value in read_profile("demo").items() if name in names}
        arguments = ["-m", "papermill", CHECKOUT / notebook, *options, "-y", yaml.safe_dump(demo)]
    subprocess.run([sys.executable, *arguments], cwd=input_directory, check=True)
    assert not program.endswith("papermill") or "Saved in" in (input_directory / "out.ipynb").read_text("utf-8")


@pytest.mark.parametrize("command", [line for line in COMMANDS if line.startswith("make ")])
def test_a_make_target_exists(command):
    subprocess.run([*shlex.split(command), "--dry-run", "CONDA=conda"], cwd=CHECKOUT, check=True, capture_output=True)


def test_the_python_examples(monkeypatch):
    monkeypatch.chdir(CHECKOUT)
    pages = sorted(CHECKOUT.glob("docs/*.md"), key=lambda page: page.stem != "library")  # it defines `items`
    names = {}
    for page in [*pages, CHECKOUT / "README.md"]:
        for example in re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8")):
            exec(example, names)
    assert names["scores"].query("predictor == 'frequency' and gold == 'original'")["accuracy"].item() == 0.5
    assert names["best"]["word"].tolist() == ["soared", "jumped"]
    assert names["verbs"]["band"].tolist() == ["low", "high"]
    assert names["contexts"].query("verb == 'give up'")["object"].tolist() == ["orchard"]
    assert names["predict_brevity"](names["items"])["score"][0] == len("understand") - len("grasp")
