"""Every notebook, run on the sample with no mirror. Expected values are worked out from the sample's files."""

import json
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import metaphoricity as mp
from metaphoricity.datasets.catalogue import SAMPLE
from metaphoricity.io import judgements
from metaphoricity.report import pages, runner
from metaphoricity.report.notebooks import NOTEBOOKS, USER_NOTEBOOKS, list_notebooks
from metaphoricity.report.parameters import read_profile
from metaphoricity.report.results import REPORTS

ITEMS = pd.read_csv(SAMPLE / "items.csv")


@pytest.fixture
def read_table(run):
    def read(name, *index):
        [file] = run.glob(f"**/{name}.csv")
        frame = pd.read_csv(file)
        assert set(frame["data"]) == {"sample"}
        return frame.set_index(list(index)) if index else frame

    return read


def test_study_1(run, read_table):
    assert read_table("discourse_summary", "what")["count"][["items", "subject-verb pairs", "votes"]].tolist() == [
        36,
        1,
        360,
    ]
    assert read_table("frequency_by_pair", "pair").loc["pour money / invest money", "count_metaphorical"] == 9
    scored = read_table("predictions").merge(ITEMS, on="id").dropna(subset="choice")
    accuracy = (scored["choice"] == scored["original"]).groupby(scored["predictor"]).mean()
    assert len(accuracy) == 9
    assert read_table("evaluation", "gold", "predictor").loc["original", "accuracy"].to_dict() == pytest.approx(
        accuracy.to_dict(), abs=1e-5
    )
    assert read_table("cloze_variants")["predictor"].nunique() == 3
    figures = {file.stem for file in run.glob("0*/figures/*.png") if file.stat().st_size > 5000}
    assert {"abstractness_medians", "emotionality_medians", *(f"paper_figure_{n}" for n in range(1, 7))} <= figures


def test_study_2(run, read_table):
    lexicon = read_table("pom_lexicon", "verb")
    assert (
        lexicon["occurrences"].to_dict() == pd.read_csv(SAMPLE / "counts.csv").groupby("verb")["count"].sum().to_dict()
    )
    assert lexicon.loc[["see", "enjoy", "butcher"], "band"].tolist() == ["low", "middle", "high"]
    assert read_table("headline", "name").loc["simlex_rho", "value"] > 0.5
    # see, take and find have nine uses, of which one is novel; moonlight is not in the counts.
    assert read_table("conventionality_tables", "gold", "band").loc[
        ("novelty scores", "POM < 1"), ["uses", "novel"]
    ].tolist() == [9, 1]
    assert read_table("conventionality_coverage", "band").loc["no band", "uses"] == 1
    assert read_table("label_errors")["error"].tolist() == [1 / 4, 2 / 4, 1 / 4]
    assert read_table("headline", "name").loc[["labels_error_listed", "labels_error_unlisted"], "value"].tolist() == [
        1 / 4,
        2 / 4,
    ]
    default = read_table("pom_verdicts", "setting", "test").loc["default", "pom"]
    headlines = read_table("headline", "name").loc[["conventionality_wordnet_gap", "upper_bound_gain"], "value"]
    assert default[["Experiment 1, WordNet", "Experiment 2"]].tolist() == pytest.approx(headlines.tolist(), abs=1e-3)
    assert read_table("upper_bound_scores", "version", "rule").loc[("all", "POM"), "sentences"] == 28
    uses = pd.read_csv(SAMPLE / "metaphors.csv")
    assert set(
        judgements.read_judgement_sheet(run.parents[1] / "sheets" / "sample_judgements.xlsx", uses["id"]).index
    ) == set(uses["id"])


def test_beyond_the_papers(read_table):
    ranking = read_table("ranking", "predictor")
    by_pair = [
        roc_auc_score(items["original"] == "metaphorical", items["vote_share"]) for _, items in ITEMS.groupby("pair")
    ]
    assert ranking.loc["annotators", "auc"] == pytest.approx(sum(by_pair) / 6, abs=1e-5)
    assert read_table("votes").groupby("id")["metaphor"].mean().to_dict() == pytest.approx(
        ITEMS.set_index("id")["vote_share"].to_dict()
    )
    assert read_table("vote_model").groupby("model").size().tolist() == [5, 6]

    # The gains of the four parts add up to the whole.
    levels, gains = read_table("context_levels", "condition")["auc"], read_table("context_gains")["gain"]
    assert levels["all, and the text after"] == pytest.approx(ranking.loc["causal, both sides", "auc"])
    assert 0.5 + gains[:4].sum() == pytest.approx(levels["all, and the text after"], abs=1e-4)
    best = read_table("best_predictor", "task", "predictor")["accuracy"]
    causal = read_table("combination_features")[["causal: verb", "causal: rest of the expression"]].sum(axis=1)
    is_correct = (causal > 0) == (ITEMS["original"] == "metaphorical")
    assert best["writers, prefix", "DistilGPT-2"] == pytest.approx(is_correct.mean(), abs=1e-5)
    assert read_table("headline", "name").loc["choice_both_sides", "value"] == pytest.approx(
        best["writers, both sides", "combination"], abs=1e-3
    )


def test_the_sample_never_gets_a_verdict(read_table):
    assert set(read_table("paper_comparison")["verdict"]) == {"cannot be checked"}


def test_no_finding_comes_from_the_examples_and_each_claim_has_a_verdict(read_table):
    findings = read_table("findings")
    assert set(findings["notebook"]).isdisjoint(USER_NOTEBOOKS)
    assert [name[:2] for name in findings.query("topic == 'Verdict'")["notebook"]] == ["09", "15", "20", "26"]


def test_the_names_of_tables_and_figures_are_unique(run):
    files = [file.relative_to(file.parents[1]) for file in run.glob("[0-9]*/*/*") if file.parent.name != "texts"]
    assert len(files) == len(set(files)) > 200


def test_every_latex_table_fits_a4(run, tmp_path):
    if not shutil.which("pdflatex"):
        pytest.skip("this test needs pdflatex")
    files = [*run.glob("*/*/*.tex"), *(REPORTS / "tables").glob("*.tex")]
    preamble = r"\documentclass[a4paper]{article}\usepackage{array,booktabs,longtable}\begin{document}"
    body = "".join(file.read_text("utf-8") for file in files)
    (tmp_path / "all.tex").write_text(f"{preamble}\n{body}\\end{{document}}", "utf-8")
    log = subprocess.run(["pdflatex", "-halt-on-error", "all"], cwd=tmp_path, capture_output=True, errors="replace")
    assert log.returncode == 0, log.stdout[-800:]
    assert len(files) > 60 and "Overfull \\hbox" not in log.stdout


def test_running_text_and_novelty(read_table):
    # The sample's treebank has eleven triples. Bare spaCy lacks an agent, a shared subject and an antecedent.
    extraction = read_table("extraction", "extraction", "gold")
    assert extraction.loc[("ours", "enhanced graph"), "f1"] == 1
    assert extraction.loc[("bare spaCy", "gold tree"), ["precision", "recall"]].tolist() == pytest.approx([1, 8 / 11])
    uses = pd.read_csv(SAMPLE / "metaphors.csv").join(read_table("pom_lexicon", "verb")["pom"], on="verb", how="inner")
    assert read_table("verb_measures", "measure").loc["POM", "rho"] == pytest.approx(
        spearmanr(uses["pom"], uses["novelty"])[0]
    )
    assert read_table("novelty_steps", "measure")["within_verbs"].notna().tolist() == [False, True, True]


def test_every_figure_has_a_pdf_and_every_short_table_its_latex(run):
    assert {file.with_suffix(".pdf") for file in run.glob("*/figures/*.png")} == set(run.glob("*/figures/*.pdf"))
    latex = (run / "12_conventionality" / "tables" / "conventionality_tables.tex").read_text("utf-8")
    assert "novelty scores & POM $<$ 1 & 3 & 9 & 8 & 1 & 88.9\\%" in latex


def test_the_overview_links_to_every_notebook():
    overview = (NOTEBOOKS / "00_overview.ipynb").read_text("utf-8")
    assert [name for name in list_notebooks()[1:] if f"]({name}.ipynb)" not in overview] == []


def test_the_committed_notebooks_render_without_the_discourses(tmp_path):
    pages.render_site(tmp_path)
    assert {file.stem for file in tmp_path.glob("pages/*")} == {*list_notebooks()[1:], "lexicon", "files"}
    assert not list(tmp_path.glob("pages/files/tables/*discourses*"))


def test_only_what_changed_runs_again(run, monkeypatch):
    executed, settings = [], read_profile("demo")
    monkeypatch.setattr(runner, "execute_steps", lambda steps, _: executed.extend(steps))
    runner.run_profile("demo", run.parents[1])
    assert executed == []
    monkeypatch.setattr(runner, "read_profile", lambda _: settings | {"pooling": "max"})
    runner.run_profile("demo", run.parents[1])
    assert executed == ["05_coherence", "00_overview", "29_all_findings"]
    monkeypatch.setattr(runner, "read_profile", lambda _: settings | {"example_verb": "see"})
    runner.run_profile("demo", run.parents[1])
    assert " ".join(name[:2] for name in executed[3:]) == "11 12 13 14 15 26 30 31 32 00 29"


def test_what_is_worked_by_hand_is_what_the_library_gives(run):
    records = {file.parent.name[:2]: json.loads(file.read_text()) for file in run.glob("*/results.json")}
    worked = {name: record["by_hand"] for name, record in records.items() if "by_hand" in record}
    assert {"02", "03", "04", "05", "06", "08", "11", "27", "28"} <= set(worked)
    for name, (by_hand, computed) in worked.items():
        assert by_hand == pytest.approx(computed, rel=1e-4, abs=1e-5) != 0, name


def test_one_report_has_one_lexicon(run, read_table):
    """The sample's, and not the one that was last published."""
    poms = read_table("pom_lexicon", "verb")["pom"]
    assert read_table("verbs_results", "verb").at["see", "pom"] == poms["see"] != mp.pom("see")["pom"][0]
    assert read_table("corpus_results", "verb").at["see", "pom_reference"] == poms["see"]
    records = [json.loads(file.read_text()) for file in run.glob("*/results.json") if file.parent.name != "11_pom"]
    assert len({record["data"]["lexicon"] for record in records if "lexicon" in record["data"]}) == 1


def test_plain_papermill_reads_a_users_table_and_writes_to_its_own_directory(run, tmp_path):
    (tmp_path / "dunn.csv").write_text(
        "Verb;Sentence;L1;L2\nsee;a;0,1;20%\nsee;b;0,9;10%\nobey;c;0,8;100%\n<b>$x$</b>;d;0;0\n"
    )
    custom = REPORTS / "runs" / "custom"
    before = set(custom.glob("*"))
    command = [sys.executable, "-m", "papermill", NOTEBOOKS / "13_upper_bounds.ipynb", "out.ipynb"]
    subprocess.run([*command, "-p", "sample", "true", "-p", "dunn_file", "dunn.csv"], cwd=tmp_path, check=True)
    [directory] = set(custom.glob("*")) - before
    results = json.loads((shutil.move(directory, tmp_path / "moved") / "results.json").read_text())
    assert results["headlines"]["upper_bound_accuracy"][0] == 1  # the filter drops the one sentence that breaks a bound
    assert results["parameters"]["sample"] is True
    assert "&lt;b&gt;&#36;x&#36;" in (tmp_path / "out.ipynb").read_text("utf-8")
