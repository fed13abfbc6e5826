"""Notebook 14's comparison of the extracted arguments with a treebank's."""

import pandas as pd
import pytest

from metaphoricity.datasets.catalogue import load_dataset


@pytest.fixture(scope="module")
def notebook(load_notebook):
    return load_notebook("14_running_text")


def test_f1_counts_a_wrong_and_a_missed_argument(notebook):
    """The gold tree has *dogs* as an object, and the parse of the text has it as the subject."""
    gold_lines = [
        "1 dogs dog NOUN NNS _ 2 obj _ _",
        "2 chased chase VERB VBD _ 0 root _ _",
        "3 cats cat NOUN NNS _ 2 obj _ _",
    ]
    gold_conllu = "\n".join(gold_lines).replace(" ", "\t") + "\n\n"
    treebank = pd.DataFrame({"document": [1], "text": ["The dogs chased the cats."], "conllu": [gold_conllu]})
    row = notebook.compare_with_gold(treebank).query("extraction == 'ours' and gold == 'gold tree'")
    assert row[["extracted_count", "gold_count", "matched_count"]].to_numpy().tolist() == [[2, 2, 1]]
    assert notebook.compute_f1(row["extracted_count"], row["gold_count"], row["matched_count"]) == 0.5


@pytest.mark.slow
def test_extraction_reaches_its_target_on_the_treebank(mirror, notebook):
    sums = notebook.compare_with_gold(load_dataset("treebank")).groupby(["extraction", "gold"]).sum()
    f1 = 2 * sums["matched_count"] / (sums["extracted_count"] + sums["gold_count"])
    assert f1["ours", "gold tree"] >= 0.80
    assert f1["ours", "enhanced graph"] > f1["bare spaCy", "enhanced graph"]
    assert f1["gold tree", "enhanced graph"] > 0.95
