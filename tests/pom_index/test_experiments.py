import numpy as np
import pandas as pd
import pytest

from metaphoricity.datasets.catalogue import load_dataset
from metaphoricity.pom_index.experiments import (
    correlate_with_ratings,
    evaluate_conventionality,
    evaluate_upper_bounds,
    round_up_to_bound,
    summarize_draws,
)
from metaphoricity.pom_index.labelling import build_labelling_tasks


@pytest.fixture(scope="module")
def experiment_1(load_notebook):
    return load_notebook("12_conventionality")


@pytest.fixture(scope="module")
def experiment_2(load_notebook):
    return load_notebook("13_upper_bounds")


def test_experiment_1_on_the_papers_table(experiment_1):
    cells = [
        ("see", "low", True),
        ("take", "low", False),
        ("obey", "high", True),
        ("bury", "high", False),
        ("jump", "middle", True),
    ]
    uses = pd.DataFrame(cells, columns=["verb", "band", "conventional"])
    uses = uses.loc[np.repeat(range(5), [730, 96, 18, 45, 7])]
    assert experiment_1.build_contingency_table(uses).iloc[:, :4].to_numpy().tolist() == [
        [2, 826, 730, 96],
        [2, 63, 18, 45],
    ]
    scores = experiment_1.score_rule(uses)
    assert [scores["accuracy"], scores["majority"], scores["balanced"]] == pytest.approx(
        [775 / 889, 748 / 889, (730 / 748 + 45 / 141) / 2]
    )
    draws = experiment_1.repeat_paper_design(uses, verb_count=1, draw_count=50)
    assert set(zip(draws["uses"], draws["accuracy"], strict=True)) == {(730, 1), (96, 0), (18, 0), (45, 1)}


def test_experiment_2_gives_the_papers_table_on_49_sentences_that_fit_it(experiment_2):
    verbs = [("a", "low", 0.33, 3), ("b", "middle", 0.6, 16), ("c", "middle", 0.9, 4), ("d", "high", 0.68, 26)]
    rows = [
        (verb, band, highest if number == 0 else 0.1) for verb, band, highest, size in verbs for number in range(size)
    ]
    ratings = pd.DataFrame([*rows, ("e", None, 1.0)], columns=["verb", "band", "l1"])
    assert experiment_2.score_each_bound(ratings).round(2).to_dict("list") == {
        "precision": [1, 0.8, 1],
        "recall": [1, 1, 0.87],
        "f_score": [1, 0.89, 0.93],
        "sentences": [3, 16, 30],
    }
    scores = experiment_2.score_rule(ratings)
    assert [
        scores[key] for key in ("accuracy", "majority", "accuracy_by_verb", "within_bound", "within_shuffled")
    ] == pytest.approx([45 / 49, 30 / 49, 3 / 4, 48 / 49, (46 / 4 + 47 / 2 + 49 / 4) / 49])
    # Verb a is always right, c never, and b and d only when their top sentence is among the three drawn.
    mean_accuracy = experiment_2.repeat_dunn_design(ratings)["accuracy"].mean()
    assert mean_accuracy == pytest.approx((1 + 3 / 16 + 3 / 26) / 4, abs=0.03)


def test_experiment_1_is_passed_when_every_high_use_is_novel():
    """Accuracy gains only 1 point on the majority here. The frequency baseline reverses the bands."""
    rows = [(f"low{verb}", "low", 10, use > 0) for verb in range(99) for use in range(10)]
    rows += [(f"high{verb}", "high", 1000, False) for verb in range(10)]
    uses = pd.DataFrame(rows, columns=["verb", "band", "occurrences", "conventional"])
    tests = evaluate_conventionality(uses)
    assert tests.loc["gap", "POM"].tolist() == pytest.approx([0.9, 0.9, 0.9])
    assert tests.loc["balanced", "POM"]["value"] == pytest.approx((1 + 10 / 109) / 2)
    assert tests.loc["balanced", "POM"]["value_low"] > 0.5
    # By frequency, ten verbs with 90 conventional uses of 100 are high, and 801 of the other 900 are conventional.
    assert tests.loc["gap", "value"].tolist() == pytest.approx([0.9, 0.89 - 0.9, 0.91])


def test_differences_are_paired():
    """The bands follow frequency exactly, so the two rules are the same in every resample."""
    bands, highest = ["low"] * 4 + ["high"] * 4, [0.1, 0.2, 0.3, 0.9, 0.1, 0.8, 0.9, 1]
    ratings = pd.DataFrame({"verb": list("abcdefgh"), "band": bands, "occurrences": range(8, 0, -1), "l1": highest})
    tests = evaluate_upper_bounds(ratings)
    assert tests.xs("POM", level="rule")["value"].tolist() == [6 / 8, 6 / 8 - 4 / 8]
    assert tests.loc["accuracy", "POM"]["value_low"] < 6 / 8
    assert tests.loc["accuracy", "difference"].tolist() == [0, 0, 0]


def test_each_use_that_matched_no_sense_has_an_expression_label():
    unlisted = load_dataset("labels").query("task == 'first' and sense == ''")
    assert sorted(load_dataset("expression_labels")["id"]) == sorted(unlisted["id"])


def test_boundary_values_of_the_filter_and_the_bins(experiment_2):
    ratings = pd.DataFrame({"l1": [0.571, 0.286, 0.4, 0.7], "l2": [0.833, 0.833, 0.7, 0.41]})
    assert experiment_2.is_consistent(ratings).tolist() == [True, False, False, True]
    assert round_up_to_bound(pd.Series([0, 1 / 3, 0.34, 2 / 3, 0.68, 1])).tolist() == [0.33, 0.33, 0.67, 0.67, 1, 1]


def test_a_weight_is_equivalent_to_repeated_rows(experiment_1):
    uses = pd.DataFrame({"verb": list("aabc"), "band": ["low", "low", "high", "high"], "weight": [3, 3, 1, 2]})
    uses["conventional"] = [True, False, True, False]
    repeated_uses = uses.loc[uses.index.repeat(uses["weight"])].drop(columns="weight")
    pd.testing.assert_frame_equal(
        experiment_1.build_contingency_table(uses), experiment_1.build_contingency_table(repeated_uses)
    )
    scores = experiment_1.score_rule(uses)
    assert [scores[key] for key in ("accuracy", "balanced", "majority")] == pytest.approx(
        [5 / 9, (3 / 4 + 2 / 5) / 2, 5 / 9]
    )
    actual = experiment_1.repeat_paper_design(uses, verb_count=2, draw_count=9)
    expected = experiment_1.repeat_paper_design(repeated_uses, verb_count=2, draw_count=9)
    pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.slow
def test_the_published_labels_match_the_tasks_and_only_present_trials_list_the_true_sense(mirror):
    tagged_uses, labels = load_dataset("sense_uses"), load_dataset("labels")
    tasks = build_labelling_tasks(load_dataset("metaphors"), tagged_uses, load_dataset("senses"))
    tasks = tasks.merge(labels, validate="1:1")
    assert len(tasks) == len(labels) == 2156 + 539 + 3 * 150
    assert all(sense in ["", *listed] for sense, listed in zip(tasks["sense"], tasks["listed"], strict=True))
    trials = tasks.merge(tagged_uses[["id", "sense"]], on="id", suffixes=("", "_true"))
    assert [trial.sense_true in trial.listed for trial in trials.itertuples()] == list(trials["task"] == "present")
    assert not tasks["item"].str.contains(r"\.v\.\d").any()


def test_candidate_senses_follow_spelling_particle_and_phrase(experiment_1):
    senses = pd.DataFrame(
        [
            ("take", "", "carry", "g1"),
            ("take", "place", "happen", "g2"),
            ("take", "up", "begin", "g3"),
            ("organize", "", "order", "g4"),
        ],
        columns=["verb", "phrase", "sense", "gloss"],
    )
    uses = pd.DataFrame(
        [
            ("a", "take", "", "It", "took", "place ."),
            ("b", "take", "up", "We", "took", "golf up"),
            ("c", "organise", "", "", "Organise", "it"),
            ("d", "zorp", "", "", "zorp", ""),
        ],
        columns=["id", "verb", "particle", "left", "word", "right"],
    )
    sheet = experiment_1.build_judgement_sheet(uses, senses)
    assert sheet["senses"].tolist() == ["carry: g1\nhappen: g2", "carry: g1\nbegin: g3", "order: g4", ""]
    assert sheet["sentence"][0] == "It [took] place ."


def test_draws_are_summarized_by_their_median_and_central_range():
    summary = summarize_draws(pd.DataFrame({"accuracy": range(201)}))
    assert summary == pytest.approx({"accuracy": 100, "accuracy_low": 5, "accuracy_high": 195})


def test_a_verb_with_no_occurrence_is_excluded_from_the_correlation_with_frequency():
    measures, lemmas = pd.DataFrame({"occurrences": [1, 2, 3, 0]}), pd.Series(["a", "b", "c", None])
    correlations = correlate_with_ratings(measures, pd.Series([1, 2, 3, 4]), lemmas)
    assert correlations.loc["occurrences", ["rows", "rho"]].tolist() == pytest.approx([3, 1])
