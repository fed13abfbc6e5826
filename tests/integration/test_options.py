"""Every documented parameter and option, run once with a value that is not its default."""

import inspect
import json
import re

import pandas as pd
import pytest
from distributed import LocalCluster

import metaphoricity as mp
from metaphoricity.api import PREDICTORS
from metaphoricity.datasets.catalogue import SAMPLE, load_dataset
from metaphoricity.pom_index.vectors import train_vectors
from metaphoricity.report import runner
from metaphoricity.report.notebooks import list_notebooks, read_defaults
from metaphoricity.report.parameters import read_profile
from metaphoricity.utils.filesystem import CHECKOUT

COUNTS, CORPUS = str(SAMPLE / "counts.csv"), str(SAMPLE / "corpus")
NORMS = {f"{name}_file": str(SAMPLE / f"{name}.csv") for name in ("concreteness", "emotions")}


@pytest.fixture(scope="module")
def vectors_file(tmp_path_factory):
    file = tmp_path_factory.mktemp("vectors") / "vectors.txt"
    train_vectors(load_dataset("counts", sample=True)).save_word2vec_format(file)
    return str(file)


def test_every_parameter_of_the_notebooks(tiny_model_paths, vectors_file, tmp_path):
    (tmp_path / "sheet.csv").write_text(
        "id,in_wordnet\n" + "".join(f"{i},yes\n" for i in load_dataset("metaphors", sample=True)["id"])
    )
    (tmp_path / "corrections.csv").write_text("text,start,word,metaphor\nPrices,0,Food,yes\nThe mill,0,The,no\n")
    with LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, dashboard_address=None, protocol="tcp", host="127.0.0.1"
    ) as cluster:
        options_by_name = {
            "05_coherence": {"model": tiny_model_paths["roberta"], "layer": 1, "pooling": "max", "device": "cpu"},
            "06_cloze": {"model": tiny_model_paths["roberta"], "large_models": [tiny_model_paths["bert"]]},
            "11_pom": {"counts_file": COUNTS, "vectors_file": vectors_file, "thresholds": [0.4], "example_verb": "see"}
            | {"whole_lexicon": True},
            "12_conventionality": {"judgements_file": str(tmp_path / "sheet.csv")},
            "13_upper_bounds": {"dunn_file": str(SAMPLE / "ratings.csv"), "seed": 1},
            "24_best_predictor": {
                "masked_sentences": 0,
                "combined_causal_model": tiny_model_paths["gpt2"],
                "combined_masked_model": tiny_model_paths["bert"],
            },
            "30_your_stimuli": {
                "stimuli_file": str(SAMPLE / "items.csv"),
                "predictors": ["frequency", "abstractness", "emotionality"],
                "word_class": "noun",
                "columns": "target=verb_literal",
                "measures": ["letters", "valence", "age_of_acquisition", "argument_count"],
                "match_on": ["letters"],
                "match_size": 6,
                "equivalence_bound": 0.5,
                "precision": "bfloat16",
                **{f"{name}_file": str(SAMPLE / f"{name}.csv") for name in ("affect", "acquisition")},
                "corpus": CORPUS,
                "results_folder": "unused in a report",
                **NORMS,
            },
            "32_your_corpus": {
                "corpus": CORPUS,
                "verbs_file": str(SAMPLE / "verbs.csv"),
                "scheduler": cluster.scheduler_address,
                **dict.fromkeys(["vectors_from_corpus", "paper_cutoffs", "pronouns"], True),
            },
            "33_your_text": {
                "texts": str(SAMPLE / "texts.csv"),
                "corrections_file": str(tmp_path / "corrections.csv"),
                "words_to_correct": 5,
            },
        }
        (directory := tmp_path / "runs" / "options").mkdir(parents=True)
        runner.execute_steps(
            {name: runner.Step({"sample": True, **settings}, "") for name, settings in options_by_name.items()},
            directory,
        )

    for name, settings in options_by_name.items():
        record = json.loads((directory / name / "results.json").read_text())
        assert all(record["parameters"][key] == value != read_defaults(name)[key] for key, value in settings.items())
        by_hand, computed = record.get("by_hand", (0, 0))
        assert by_hand == pytest.approx(computed, rel=1e-4, abs=1e-5), name
    assert pd.read_csv(directory / "32_your_corpus" / "corpus_results.csv")["high_above"].max() == 3
    corrected = pd.read_excel(directory / "33_your_text" / "text_results.xlsx", "corrected").iloc[-1]
    assert corrected[["words", "corrected_per_1000", "tagger_per_1000", "recall"]].tolist() == [2, 500, 0, 0]
    assert len(pd.read_excel(directory / "33_your_text" / "corrections.xlsx")) == 6 * 5
    declared = {parameter for name in list_notebooks() for parameter in read_defaults(name)}
    assert declared - set(read_profile("demo")).union(*options_by_name.values()) == set()


def test_every_option_of_the_predictors(tiny_model_paths):
    items = mp.read_items(SAMPLE / "stimuli.csv")
    concreteness, emotions = map(pd.read_csv, NORMS.values())
    defaults = {
        "frequency": {"counts": COUNTS},
        "abstractness": {"norms": concreteness},
        "emotionality": {"norms": emotions},
        **{name: {"model": tiny_model_paths["bert"], "device": "cpu"} for name in ("coherence", "cloze")},
        "causal": {"model": tiny_model_paths["gpt2"], "device": "cpu"},
    }
    others = {
        "abstractness": {"word_class": ["noun", "verb", "adjective"]},
        "coherence": {"layer": [0], "pooling": ["first", "max"]},
        "cloze": {"mask": ["expression"], "reduce": ["mean"]},
        "causal": {"sides": ["both"]},
    }
    items[["metaphorical", "literal"]] += " unhesitatingly"  # words that are shared, and pieces to pool
    for name in defaults:  # tests/choice/ has the combined predictor, and tests/models/ the precision
        options = set(inspect.signature(PREDICTORS[name]).parameters) - {"precision"}
        assert {"items", *defaults[name], *others.get(name, {})} == options
        scores = mp.predict(items, name, **defaults[name])["score"]
        assert scores.notna().any()
        for option, values in others.get(name, {}).items():
            for value in values:
                assert not mp.predict(items, name, **defaults[name], **{option: value})["score"].equals(scores), value


def test_every_option_of_pom(vectors_file):
    settings = mp.pom(counts=COUNTS, cutoffs=(1, 3))
    options = {
        "corpus": {"corpus": CORPUS, "vectors": "corpus"},
        "counts": {"counts": pd.read_csv(COUNTS).iloc[::2]},
        "vectors": {"corpus": CORPUS, "vectors": vectors_file},
        "thresholds": {"counts": COUNTS, "thresholds": [0.05]},
        "cutoffs": {"counts": COUNTS, "cutoffs": (0, 0)},
        "seed": {"counts": COUNTS, "seed": 1},
        "lexicon": {"lexicon": settings.assign(pom=2)},
    }
    manual = (CHECKOUT / "docs" / "library.md").read_text("utf-8").partition("| Option | Takes")[2].partition("\n\n")[0]
    assert (
        set(re.findall(r"(?m)^\| `(\w+)`", manual))
        == set(options)
        == set(inspect.signature(mp.pom).parameters) - {"verbs"}
    )
    defaults = mp.pom("see", lexicon=settings)
    for name, options_by_name in options.items():
        actual = mp.pom("see", **{"cutoffs": (1, 3)} | options_by_name)
        assert actual["clusters"][0] > 1 and not actual.equals(defaults), name
