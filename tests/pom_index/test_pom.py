import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.cluster import Birch

import metaphoricity as mp
from metaphoricity.datasets.catalogue import load_dataset
from metaphoricity.pom_index import clustering, selection
from metaphoricity.pom_index.clustering import (
    assign_band,
    cluster_with_birch,
    compute_pom,
    compute_pom_table,
    iterate_verb_contexts,
)
from metaphoricity.pom_index.cutoffs import assign_bands_by_frequency
from metaphoricity.pom_index.lexicon import look_up_verbs

VECTORS = KeyedVectors(3)
VECTORS.add_vectors(
    ["money", "cash", "time", "color", "void"], np.array([[5, 0, 0], [1, 0.1, 0], [0, 2, 0], [0, 0, 1], [0, 0, 0]])
)


def make_counts(*rows):
    return pd.DataFrame(rows, columns=["verb", "subject", "object", "count"])


@pytest.fixture(scope="module")
def lexicon_notebook(load_notebook):
    return load_notebook("11_pom")


def test_pom_by_hand():
    counts = make_counts(
        ("invest", "", "money", 50),
        ("invest", "money", "", 10),
        ("invest", "", "cash", 20),
        ("invest", "", "time", 20),
        ("organize", "", "time", 3),
        ("organise", "", "colour", 3),
        ("organize", "", "unheard", 99),
        ("mint", "", "money", 30),
        ("mint", "", "cash", 1),
        ("haunt", "", "void", 40),
    )
    actual = mp.pom(
        ["invest", "Organise", "mint", "haunt", "zorp", "invest"],
        counts=counts,
        vectors=VECTORS,
        thresholds=[0.3],
        cutoffs=(1, 3),
    )
    columns = ["verb", "pom", "band", "occurrences", "clusters", "status"]
    assert actual[columns].astype(object).fillna("none").to_numpy().tolist() == [
        ["invest", 30, "high", 100, 2, "ok"],  # shares of 80 and 20
        ["Organise", 0, "none", 6, 2, "sparse"],
        ["mint", "none", "high", 31, 1, "one cluster"],
        ["haunt", "none", "none", 0, 0, "no vectors"],
        ["zorp", "none", "none", 0, 0, "unknown"],
        ["invest", 30, "high", 100, 2, "ok"],
    ]
    assert actual.loc[0, ["largest_clusters", "entropy"]].tolist() == [
        "80% money, cash; 20% time",
        pytest.approx(0.7219, abs=1e-4),
    ]
    # The larger share is binomial with a standard error of 4 points.
    assert actual.loc[0, ["pom_low", "pom_high"]].tolist() == pytest.approx([30 - 1.96 * 4, 30 + 1.96 * 4], abs=2)
    assert mp.pom("zorp", counts=counts, vectors=VECTORS)["status"].tolist() == ["unknown"]


def test_one_threshold_need_not_be_a_list():
    counts = make_counts(("invest", "", "money", 80), ("invest", "", "time", 20))
    assert mp.pom(counts=counts, vectors=VECTORS, thresholds=0.5).loc[0, ["pom", "threshold"]].tolist() == [30, 0.5]


def test_a_joined_context_is_the_mean_of_two_unit_vectors():
    [contexts] = iterate_verb_contexts(make_counts(("buy", "money", "time", 1), ("buy", "unheard", "time", 2)), VECTORS)
    assert contexts.names == ["time", "money + time"]
    assert contexts.points.tolist() == [[0, 1, 0], [0.5, 0.5, 0]]
    assert contexts.points.dtype == np.float64


def test_equal_clusters_give_exactly_0():
    assert {compute_pom(np.ones(number)) for number in range(2, 60)} == {0}


def test_band_edges():
    assert list(map(assign_band, [0.99, 1, 3, 3.01])) == ["low", "middle", "middle", "high"]


def test_silhouette_picks_the_threshold_that_finds_the_groups(lexicon_notebook):
    counts = make_counts(*[("use", "", noun, 100) for noun in ["money", "cash", "time", "color"]])
    trials = selection.compute_silhouettes(counts, VECTORS, [0.95, 0.3, 0.01])
    assert trials["clusters"].tolist() == [4, 3, 1]
    # Money and cash are 0.0996 apart, and their nearest others 1.414 and 1.342. Lone points score 0.
    assert trials["silhouette"].tolist() == pytest.approx([0, (2 - 0.0996 / 1.414 - 0.0996 / 1.342) / 4, 0], abs=1e-3)
    assert selection.select_best_threshold(trials) == 0.3
    [contexts] = iterate_verb_contexts(counts, VECTORS)
    assert lexicon_notebook.describe_clusters(contexts, 0.3).loc[0, ["nouns", "share"]].tolist() == ["cash, money", 50]
    assert selection.compute_pom_by_occurrence(counts, VECTORS, 0.3)["pom"][0] == pytest.approx(np.std([50, 25, 25]))


@pytest.mark.slow
@settings(max_examples=3)
@given(st.integers(0, 1000))
def test_pom_does_not_depend_on_row_order_or_on_the_other_requested_verbs(seed):
    counts, verbs = load_dataset("counts", sample=True), ["see", "obey", "enjoy"]
    expected = look_up_verbs(verbs, mp.pom(counts=counts))
    pd.testing.assert_frame_equal(
        mp.pom(verbs, counts=counts.sample(frac=1, random_state=seed))[expected.columns], expected
    )


def test_unnormalized_vectors_keep_their_lengths():
    counts = make_counts(("invest", "", "money", 60), ("invest", "", "cash", 20), ("invest", "", "time", 20))
    # Money and cash point the same way, but lie 4 apart.
    cluster_counts = [compute_pom_table(counts, VECTORS, 0.3, normalize=flag)["clusters"][0] for flag in (True, False)]
    assert cluster_counts == [2, 3]


def test_bands_by_frequency_keep_their_sizes():
    uses = pd.DataFrame(
        {"verb": list("aabcd"), "band": ["high", "high", "low", "middle", None], "occurrences": [9, 9, 1, 5, 0]}
    )
    assert assign_bands_by_frequency(uses).fillna("none").tolist() == ["low", "low", "high", "middle", "none"]


@given(st.integers(0, 1000))
@settings(max_examples=5)
def test_labels_are_those_of_birch(seed):
    points = np.random.default_rng(seed).normal(size=(1200, 4))
    expected = Birch(threshold=0.8, n_clusters=None).fit_predict(points)
    assert cluster_with_birch(points, 0.8).tolist() == np.unique(expected, return_inverse=True)[1].tolist()


def test_the_papers_verbs_choose_the_threshold_only_where_the_silhouettes_misses_their_scale(lexicon_notebook):
    paper_bands = dict(zip("abcdefgh", ["low"] * 4 + ["middle"] * 2 + ["high"] * 2, strict=True))
    poms = {0.4: [0.1] * 8, 0.5: [0.5, 0.5, 1.25, 1.3, 0.75, 0.7, 2.25, 9], 0.6: [0.9] * 4 + [2, 3.7, 4, np.nan]}
    trials = pd.DataFrame(poms, list(paper_bands)).melt(var_name="threshold", value_name="pom", ignore_index=False)
    matches = lexicon_notebook.count_matching_verbs(trials.reset_index(names="verb"), paper_bands)
    assert matches.to_numpy().tolist() == [[4, 4], [3, 6], [7, 8]]
    assert [lexicon_notebook.choose_threshold(threshold, matches) for threshold in (0.4, 0.5)] == [0.6, 0.5]


@pytest.mark.slow
def test_worker_processes_give_the_same_table(monkeypatch):
    counts = make_counts(("invest", "", "money", 80), ("invest", "", "time", 20), ("mint", "", "cash", 30))
    expected = compute_pom_table.__wrapped__(counts, VECTORS, 0.3)
    monkeypatch.setattr(clustering, "_MIN_PARALLEL_ROW_COUNT", 0)
    pd.testing.assert_frame_equal(compute_pom_table.__wrapped__(counts, VECTORS, 0.3), expected, check_exact=True)
