"""The documented commands under plain papermill, and what killing them or filling the disk leaves behind."""

import json
import os
import re
import resource
import shlex
import shutil
import signal
import subprocess
import sys
import time

import openpyxl
import pandas as pd
import psutil
import pytest
from bs4 import BeautifulSoup

import metaphoricity as mp
from metaphoricity.datasets.catalogue import SAMPLE
from metaphoricity.report import provenance
from metaphoricity.utils.filesystem import CHECKOUT

HOSTILE_TEXTS = ["<script>alert(1)</script>", "$x$ ![a](b)", "=SUM(A1)"]


def make_documented_command(notebook, *more):
    """The command as the manual has it."""
    manual = (CHECKOUT / "docs" / "your-data.md").read_text("utf-8")
    _, file, *rest = shlex.split(re.search(rf"^\.venv/bin/papermill notebooks/{notebook}.*", manual, re.MULTILINE)[0])
    return [sys.executable, "-m", "papermill", CHECKOUT / file, *rest, *more]


def run_on_sample(notebook, directory):
    subprocess.run(
        make_documented_command(notebook, "-f", CHECKOUT / "notebooks" / "params" / "demo.yaml"),
        cwd=directory,
        check=True,
    )
    [results] = (directory / "results").iterdir()
    return results


def read_cells(file):
    return pd.read_csv(file, dtype=str, keep_default_na=False)


def test_stimuli(run, tmp_path):
    texts = [
        "[Devour / Read] the book.",
        "The child’s tale was short. She [devoured / read] the book.",
        "We [poured / invested] it.",
    ]
    original = pd.DataFrame(
        {"ID": ["007", "2", "1"], "Text": texts, "My notes": HOSTILE_TEXTS, "Original": ["MET", "lit", ""]}
    )
    original.assign(Argument=["", "", "money"]).to_csv(tmp_path / "saved.csv", index=False)
    book = openpyxl.Workbook()
    for row in [
        ["Study 2"],
        [],
        *pd.read_csv(tmp_path / "saved.csv", header=None, dtype=str, keep_default_na=False).values.tolist(),
    ]:
        book.active.append(row)
    book.active["C6"].data_type = "s"
    book.save(tmp_path / "my_items.xlsx")
    results = run_on_sample("30", tmp_path)

    table = pd.read_excel(results / "stimuli_results.xlsx", dtype=str, keep_default_na=False)
    pd.testing.assert_frame_equal(table[list(original)], original)
    assert table["argument_used"].tolist() == ["book", "book", "money"]
    assert table["frequency_count_metaphorical"][2] == "9"
    assert table["notes"][0] == "no word before the slot is rated; no other word comes before the slot"
    assert table.loc[0, ["abstractness_choice", "emotionality_choice", "coherence_choice"]].tolist() == ["", "", ""]
    direct = mp.predict(mp.read_items(tmp_path / "saved.csv"), "cloze", model="distilbert/distilbert-base-uncased")
    assert table["cloze_score"].astype(float).tolist() == pytest.approx(direct["score"].tolist())
    assert read_cells(results / "stimuli_results.csv")["My notes"].tolist() == [*HOSTILE_TEXTS[:2], "'=SUM(A1)"]
    evaluation = pd.read_excel(results / "stimuli_results.xlsx", "evaluation").set_index("predictor")
    assert evaluation.loc["frequency", ["items", "accuracy"]].tolist() == [2, 0.5]

    page = BeautifulSoup((results / "stimuli_results.html").read_text("utf-8"), "html.parser")
    assert (len(page.select("script")), len(page.select("img"))) == (0, 3)
    assert [cell.text for cell in page.select("th")[:4]] == [
        "id",
        "metaphorical word",
        "literal word",
        "metaphorical zipf",
    ]
    assert set(HOSTILE_TEXTS) <= {cell.text for cell in page.select("td")}
    record = json.loads((results / "results.json").read_text())
    assert record["parameters"]["seed"] == 0
    assert all(record[kind] for kind in ("files", "data", "models", "packages", "code"))


def test_whole_sentences_are_normed_and_matched_and_every_row_comes_back(tmp_path):
    verbs = [("devoured", "read"), ("poured", "invested"), ("sowed", "caused"), ("broke", "ended"), ("hit", "got")]
    rows = [
        (f"S{n}", kind, f"They *{verb}* it.")
        for n, pair in enumerate(verbs)
        for kind, verb in zip("AB", pair, strict=True)
    ]
    original = pd.DataFrame([*rows, ("F1", "filler", "Cats sleep.")], columns=["Set", "Type", "Wording"])
    original.to_excel(tmp_path / "my_items.xlsx", index=False)
    parameters = {"columns": "item=Set, condition=Type, sentence=Wording, metaphorical=A, literal=B", "predictors": ""}
    parameters |= {"measures": "letters,zipf", "match_on": "letters", "match_size": "2", "sample": "true"}
    command = make_documented_command("30", *(part for pair in parameters.items() for part in ("-p", *pair)))
    subprocess.run(command, cwd=tmp_path, check=True)

    [results] = (tmp_path / "results").iterdir()
    table = read_cells(results / "stimuli_results.csv")
    pd.testing.assert_frame_equal(table[list(original)], original)
    assert set(table.query("matched == 'True'")["Set"]) == {"S3", "S4"}  # the two of equal lengths
    assert table["notes"][10].startswith("not used: its item has no metaphorical sentences")
    # Letters: 8, 6, 5, 5, 3 against 4, 8, 6, 5, 3. The differences have a standard error of 1.02, and t is 2.776.
    latex = (results / "summaries" / "stimuli_results_balance_all_items.tex").read_text("utf-8")
    assert "Letters & 5 & 5.40 (1.82) & 5.20 (1.92) & 0.20 {[}$-$2.63,~3.03{]} & 0.11 &" in latex
    assert latex.count("begin{longtable}") == 1 and "d is in pooled SDs of all 5 items" in latex

    # The result, with one word changed, goes back in.
    table.replace("They *got* it.", "They *reached* it.").to_excel(tmp_path / "my_items.xlsx", index=False)
    subprocess.run(command, cwd=tmp_path, check=True)
    [again] = set((tmp_path / "results").iterdir()) - {results}
    table = read_cells(again / "stimuli_results.csv")
    assert table.loc[9, ["verb_literal_used_earlier", "verb_literal_used"]].tolist() == ["get", "reach"]


def test_corpus(tmp_path):
    shutil.copytree(SAMPLE / "corpus", tmp_path / "my_texts")
    results = run_on_sample("32", tmp_path)
    contexts = mp.verb_contexts(results / "corpus_contexts.csv")
    assert ["swallow", "river", "field", 1] in contexts.to_numpy().tolist()
    obeyed = (SAMPLE / "corpus" / "simulated.txt").read_text().count(" obeyed ")
    table = pd.read_csv(results / "corpus_results.csv").set_index("verb")
    assert table.at["obey", "occurrences"] == obeyed
    assert table["band"].isna().all()
    assert "too small for bands" in (results / "corpus_results.html").read_text("utf-8")


def test_only_the_models_in_use_are_asked_for_and_a_users_own_kernel_is_not_started(tmp_path):
    (kernel := tmp_path / "jupyter" / "kernels" / "python3").mkdir(parents=True)
    (kernel / "kernel.json").write_text(json.dumps({"argv": ["false"], "display_name": "Mine", "language": "python"}))
    environment = {"JUPYTER_PATH": str(tmp_path / "jupyter"), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    pd.DataFrame({"text": ["We [poured / invested] money."]}).to_excel(tmp_path / "my_items.xlsx", index=False)
    command = make_documented_command(
        "30", "-p", "predictors", "frequency", "-p", "measures", "zipf", "-p", "sample", "true"
    )
    subprocess.run(command, cwd=tmp_path, env=os.environ | environment, check=True)
    [record] = tmp_path.glob("results/*/results.json")
    assert json.loads(record.read_text())["models"] == {}


def kill_process_tree(process):
    for child in [process, *process.children(recursive=True)]:
        child.kill()
    process.wait()


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, "it ended before it could be killed"
        time.sleep(0.005)


def test_verbs_after_a_full_disk_and_twice_at_once(tmp_path):
    verbs = ["mauled", *HOSTILE_TEXTS[:2], *mp.pom()["verb"][:5000]]
    pd.DataFrame({"Verb": verbs}).to_excel(tmp_path / "my_verbs.xlsx", index=False)
    command, options = make_documented_command("31"), {"cwd": tmp_path, "stderr": subprocess.DEVNULL}

    def list_result_suffixes():
        return sorted(file.suffix for file in tmp_path.glob("results/*/verbs_results.*"))

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (400_000, 400_000))  # the table is larger

    assert subprocess.run(command, preexec_fn=limit_file_size, **options).returncode
    assert "File too large" in (tmp_path / "out.ipynb").read_text("utf-8")
    assert not (tmp_path / "results").exists()

    assert [process.wait() for process in [subprocess.Popen(command, **options) for _ in range(2)]] == [0, 0]
    directory_count = len(list(tmp_path.glob("results/*")))  # two if the runs started in different minutes
    assert list_result_suffixes() == sorted([".csv", ".html", ".xlsx"] * directory_count)
    [file, *_] = tmp_path.glob("results/*/verbs_results.xlsx")
    table = pd.read_excel(file, keep_default_na=False)
    assert table["Verb"].tolist() == verbs
    assert table.loc[:1, ["lemma", "band", "status"]].to_numpy().tolist() == [
        ["maul", "high", "ok"],
        ["", "", "unknown"],
    ]


def test_two_runs_carry_on_from_a_killed_parse(tmp_path):
    sentence = "1\tv{0}\tv{0}\tVERB\t_\t_\t0\troot\t_\t_\n2\tx\tn{1}\tNOUN\t_\t_\t1\tobj\t_\t_\n\n"
    (tmp_path / "a.conllu").write_text("".join(sentence.format(n % 3, n // 3) for n in range(60_000)))
    script = "import metaphoricity as mp; c = mp.verb_contexts('a.conllu'); print(len(c), c['count'].sum())"
    command = [sys.executable, "-c", script]
    options = {"cwd": tmp_path, "env": os.environ | {"METAPHORICITY_DATA": str(tmp_path)}, "stdout": subprocess.PIPE}
    process, store = psutil.Popen(command, **options), tmp_path / "cache" / "corpora.counting.count_shard.sqlite"
    wait_until(lambda: store.exists() and store.stat().st_size > 100_000, process)
    kill_process_tree(process)
    assert process.returncode == -signal.SIGKILL
    runs = [subprocess.Popen(command, **options) for _ in range(2)]
    assert [child.communicate()[0].split() for child in runs] == [[b"60000", b"60000"]] * 2


def test_a_changed_input_changes_the_record_and_a_missing_one_stops_the_run(tmp_path):
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "same.csv").write_text("1")
    parameters = {"corpus": str(tmp_path / "a"), "x_file": str(tmp_path / "b" / "same.csv")}
    before = provenance.collect_provenance(parameters)["files"]
    (tmp_path / "a" / "same.csv").write_text("2")
    after = provenance.collect_provenance(parameters)["files"]
    assert [before[name] == after[name] for name in parameters] == [False, True]
    with pytest.raises(mp.InputError, match="verbs_file: there is no nothing.csv"):
        provenance.collect_provenance({"verbs_file": "nothing.csv"})


@pytest.mark.parametrize(("name", "family"), [("model", "gpt2"), ("causal_model", "bert"), ("masked_model", "llama")])
def test_a_model_of_the_wrong_kind_is_refused_by_its_name_alone(tiny_model_paths, name, family):
    with pytest.raises(mp.InputError, match="is not a (masked|causal) language model"):
        provenance.check_models({name: tiny_model_paths[family]}, model_is_masked=True)


def test_a_model_that_is_used_only_for_matching_is_recorded(tiny_model_paths):
    parameters = {"causal_model": tiny_model_paths["gpt2"], "predictors": [], "measures": ["zipf"]}
    recorded = [
        provenance.collect_provenance(parameters | {"match_on": [on]})["models"] for on in ("letters", "Surprisal")
    ]
    assert list(map(list, recorded)) == [[], [tiny_model_paths["gpt2"]]]
