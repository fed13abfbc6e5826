"""What users stored with versions 0.2.0 and 0.4.2 opens whole, in this release and in every later one."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.datasets.catalogue import load_dataset
from metaphoricity.io.corrections import read_correction_sheet
from metaphoricity.io.judgements import read_judgement_sheet
from metaphoricity.report import parameters, runner
from metaphoricity.stimuli.items import read_stimuli_table

pytestmark = pytest.mark.slow

STORED = Path(__file__).parents[1] / "cases" / "stored-0.2.0"
STORED_0_4_2 = STORED.with_name("stored-0.4.2")


@pytest.mark.parametrize(("suffix", "read"), [("csv", pd.read_csv), ("xlsx", pd.read_excel)])
def test_results_are_stimuli_again(suffix, read):
    file = STORED / f"stimuli_results.{suffix}"
    expected = read(file, dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(read_stimuli_table(file).get_original(), expected)
    items = mp.read_items(file)
    assert items.loc[0, ["id", "metaphorical", "after"]].tolist() == ["001", "grasp", "the meaning?"]
    assert mp.predict(items, "frequency", counts=STORED / "corpus_contexts.csv")["id"].tolist() == list(expected["id"])


def test_contexts_are_a_corpus_and_counts():
    file = STORED / "corpus_contexts.csv"
    for counts in (mp.verb_contexts(file), load_dataset("counts", file)):
        pd.testing.assert_frame_equal(counts, pd.read_csv(file, keep_default_na=False))


def test_a_judgement_sheet_has_its_answers():
    ids = pd.read_excel(STORED / "judgements.xlsx")["id"]
    answers = read_judgement_sheet(STORED / "judgements.xlsx", ids)
    assert (len(answers), answers.count(), answers["s2112w4"], answers["s2984w3"]) == (20, 14, True, False)


def test_each_id_of_the_sheet_names_the_same_use(mirror):
    sheet = pd.read_excel(STORED / "judgements.xlsx")
    assert load_dataset("metaphors").set_index("id").loc[sheet["id"], "verb"].tolist() == sheet["verb"].tolist()


def test_a_profile_reaches_its_notebooks(tmp_path, monkeypatch):
    shutil.copy(STORED / "mine.yaml", tmp_path)
    monkeypatch.setattr(parameters, "PROFILES", tmp_path)
    steps = runner.plan_steps("mine")
    assert steps["11_pom"].parameters == {"sample": True, "thresholds": [0.4, 0.5], "seed": 3}
    assert steps["30_your_stimuli"].parameters["causal_model"] == "distilbert/distilgpt2"


def test_a_profile_with_retired_parameters_opens_and_says_so(tmp_path, monkeypatch):
    (tmp_path / "old.yaml").write_text("judge_model: a/b\nmasked_model: c/d\nseed: 3")
    monkeypatch.setattr(parameters, "PROFILES", tmp_path)
    with pytest.warns(UserWarning, match="(judge|masked)_model has no effect"):
        assert parameters.read_profile("old") == {"seed": 3}


@pytest.mark.parametrize("name", ["stimuli.csv", "stimuli_results.csv", "stimuli_results.xlsx"])
def test_stimuli_and_results_of_0_4_2_open_whole(name):
    file = STORED_0_4_2 / name
    expected = (pd.read_excel if name.endswith("xlsx") else pd.read_csv)(file, dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(read_stimuli_table(file).get_original(), expected)
    assert mp.read_items(file)["id"].tolist() == [f"00{number}" for number in range(1, 9)]


@pytest.mark.parametrize("name", ["stimuli_results_measures.csv", "stimuli_results.xlsx"])
def test_measures_of_0_4_2_give_the_same_match(name):
    matched = mp.match(STORED_0_4_2 / name, ["zipf", "letters"], 4)
    assert (matched["id"].unique().tolist(), matched.shape) == (["002", "003", "007", "008"], (8, 26))


@pytest.mark.parametrize(("name", "expected"), [("corrections.xlsx", (81, 80, 17)), ("words.csv", (81, 81, 19))])
def test_corrections_of_0_4_2_open_whole(name, expected):
    texts = mp.read_texts(STORED_0_4_2 / "texts")
    earlier = read_correction_sheet(STORED_0_4_2 / name, mp.metaphors(texts), texts.set_index("id")["text"].to_dict())
    assert (len(earlier.sheet), len(earlier.checked), earlier.checked["corrected"].sum()) == expected
