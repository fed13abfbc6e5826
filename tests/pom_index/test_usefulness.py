"""The analyses of notebook 26."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st


@pytest.fixture(scope="module")
def notebook(load_notebook):
    return load_notebook("26_is_pom_worth_having")


def test_verb_measures_match_any_spelling_and_are_missing_for_an_unknown_verb(notebook):
    lexicon = pd.DataFrame({"verb": ["color"], "pom": 2, "entropy": 3, "occurrences": 50, "status": "ok"})
    lexicon = lexicon.assign(clusters=9, contexts=20)
    senses = pd.DataFrame({"verb": "color", "phrase": ["", "", "in"]})
    norms = pd.DataFrame({"word": ["color", "colour"], "concreteness": [4, 5]})
    measures = notebook.compute_verb_measures(pd.Series(["colour", "zorp"]), lexicon, senses, norms)
    assert list(measures) == ["pom", "frequency", "entropy", "polysemy", "concreteness"]
    np.testing.assert_array_equal(measures, [[2, 50, 3, 2, 4.5], [np.nan, np.nan, np.nan, 0, np.nan]])


@given(sizes=st.lists(st.integers(1, 30), min_size=1, max_size=8), seed=st.integers(0, 9))
def test_equal_samples_have_the_requested_size_and_are_drawn_without_replacement(notebook, sizes, seed):
    counts = pd.DataFrame({"verb": "eat", "subject": "", "object": list(map(str, range(len(sizes)))), "count": sizes})
    sample = notebook.sample_equal_counts(counts, 20, seed)
    assert sample["count"].sum() == (20 if sum(sizes) >= 20 else 0)
    assert (sample["count"] <= counts["count"][sample.index]).all()


def test_a_filter_by_hand(notebook):
    ranks, use_counts, novel_counts = np.array([[2, 1, np.nan, 2], [20, 50, 10, 20], [1, 1, 2, 0]])
    discarded_shares, kept_shares = notebook.compute_filter_curve(ranks, use_counts, novel_counts)
    assert (discarded_shares.tolist(), kept_shares.tolist()) == ([0, 0.5, 0.9], [1, 0.75, 0.5])
    assert notebook.compute_kept_share(0.7, ranks, use_counts, novel_counts) == pytest.approx(0.625)
    assert np.isnan(notebook.compute_kept_share(0.95, ranks, use_counts, novel_counts))


def test_a_sentence_is_skipped_only_if_no_verb_passes(notebook):
    words = pd.DataFrame({"sentence": [0, 0, 1, 1], "word_class": ["noun", "verb", "noun", "verb"]})
    passes = pd.Series([True, False, False, True])
    assert notebook.is_skippable(words, passes).tolist() == [True, True, False, False]
