"""The steps of notebook 30, on measures that are small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.choice.predictions import predictions, stack_predictions
from metaphoricity.norming import workflow
from metaphoricity.norming.measures import MEASURES, TARGET_COLUMNS
from metaphoricity.stimuli.items import read_stimuli, read_stimuli_table


def make_comparison(metaphorical, literal, match_on=("letters",)):
    """Return the comparison of items a, b, c... whose targets have these numbers of letters."""
    ids = list("abcdef")[: len(literal)]
    measured = pd.DataFrame(
        dict.fromkeys([*TARGET_COLUMNS, "notes"], "")
        | {"id": np.repeat(ids, 2), "condition": ["metaphorical", "literal"] * len(ids)}
        | {"letters": np.column_stack([metaphorical, literal]).ravel()}
    )
    return workflow.Comparison(measured, {"letters": "Letters"}, list(match_on), bound=0.3)


@pytest.mark.parametrize(
    ("measures", "match_on", "match_size", "expected"),
    [
        (["all"], ["Zipf"], 0, (list(MEASURES), ["zipf"])),
        (["valence"], ["letters", "My ease"], 0, (["valence", "letters"], ["letters", "my_ease"])),
        ([], ["zipf", "letters"], 0, ([], [])),
        ([], ["zipf", "letters"], 2, (["zipf", "letters"], ["zipf", "letters"])),
    ],
)
def test_what_is_matched_on_is_measured(measures, match_on, match_size, expected):
    assert workflow.select_measures(measures, match_on, match_size) == expected


def test_invalid_matching_parameters_are_rejected():
    with pytest.raises(mp.InputError, match="`match_size` must be 0 or more, got -1"):
        workflow.select_measures(["all"], [], -1)
    with pytest.raises(mp.InputError, match="Unknown measure to match on 'zipf'"):
        make_comparison([1], [2], ["zipf"])


@pytest.mark.parametrize(
    ("metaphorical", "literal", "match_size", "ids", "finding"),
    [
        ([3, 5, 9, 9], [3, 5, 4, 4], 0, "ab", "2 of 4 items are kept, matched on: Letters."),
        ([3, 5, 9, 9], [3, 5, 9, 9], 0, "abcd", "Every item is kept"),
        ([3, 5, 9], [3, 5, 4], 0, "", "Nothing is matched, since that takes from 4 to 20,000 items"),
        # Both variances are 4, and the smallest difference is -3.
        ([2, 4, 6], [9, 7, 11], 1, "b", "more than 0.3 standard deviations in: Letters, d = −1.50."),
        ([8, 8], [4, 4], 2, "ab", "Letters, d = undefined."),
    ],
)
def test_the_match_and_its_finding(metaphorical, literal, match_size, ids, finding):
    actual = workflow.match_items(make_comparison(metaphorical, literal), match_size, "Letters")
    assert (list(actual.ids), finding in actual.finding) == (list(ids), True)
    is_failed = "d = " in finding
    assert actual.finding.startswith("The match failed.") == is_failed
    assert not (is_failed and "matched on" in actual.finding)


def test_the_matched_items_are_compared_in_the_standard_deviations_of_all():
    comparison, matched_ids = make_comparison([2, 4, 6], [9, 7, 11]), pd.Index(["b", "c"])
    balances = workflow.compute_balances(comparison, matched_ids)
    assert {name: table.at["Letters", "d"] for name, table in balances.items()} == {
        "all items": -2.5,
        "matched items": -2,
    }
    caption = workflow.format_balance_caption("matched items", comparison, matched_ids)
    assert "(n = 2)" in caption and "all 3 items, before matching" in caption
    assert list(workflow.compute_balances(comparison, pd.Index([]))) == ["all items"]
    assert workflow.list_unbalanced_items(comparison)["d"].to_dict() == {"a": -3.5}


def test_the_result_tables():
    rows = [
        ("1", "lit", "We read books.", "6", "1"),
        ("1", "met", "We devoured books.", "4", "2"),
        ("2", "filler", "Cats sleep.", "", "1"),
    ]
    table = read_stimuli_table(pd.DataFrame(rows, columns=["Item", "Condition", "Sentence", "My ease", "List"]))
    stimuli = read_stimuli(table)
    items = stimuli.items
    measured = mp.measure(items, ["letters"])
    labels = workflow.make_labels(measured, table)
    assert labels == {"letters": "Letters", "my_ease": "My ease"}
    assert workflow.list_uncompared_columns(items, table) == ["List"]
    assert workflow.list_unused_rows(table, stimuli.causes)["text"].tolist() == ["Cats sleep."]
    coverage = workflow.compute_coverage(measured.assign(my_ease=[4, np.nan]), labels)
    assert coverage.loc["My ease"].to_dict() == {"metaphorical": 1, "literal": 0}

    scores = {"frequency": predictions(items, "frequency", [-0.5], notes=["a note"])}
    assert workflow.count_choices(stack_predictions(scores)).loc["frequency"].tolist() == [0, 1, 0]
    results = workflow.collect_item_results(items, measured, scores, pd.Index(["1"]))
    assert workflow.summarize_scores(items, results).loc["1"].tolist() == ["devoured", "read", -0.5, True, "a note"]
    assert workflow.summarize_items(measured, results, ["letters"]).loc["1"].to_dict() == {
        "metaphorical word": "devoured",
        "literal word": "read",
        "metaphorical letters": 8,
        "literal letters": 4,
        "matched": True,
        "frequency_score": -0.5,
        "notes": "a note",
        "sentence": "We devoured books.",
    }
    assert workflow.summarize_norms(measured)[["letters", "my ease"]].to_numpy().tolist() == [[8, 4], [4, 6]]
    notes = workflow.expand_to_rows(results, stimuli)["notes"]
    assert notes.str[:30].tolist() == ["a note", "a note", "not used: its item has no meta"]
