import numpy as np
import pandas as pd
import pytest

import metaphoricity as mp
from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import load_dataset
from metaphoricity.pom_index import skipgram
from metaphoricity.pom_index.vectors import load_reference_vectors, train_vectors
from metaphoricity.utils.stats import compute_spearman


def make_pairs(*rows):
    return pd.DataFrame(rows, columns=["noun", "context", "count"])


def test_slot_contexts_sum_over_the_other_argument():
    counts = pd.DataFrame({"verb": "eat", "subject": ["cat", ""], "object": "fish", "count": [2, 1]})
    expected = [["cat", "nsubj-1 eat", 2], ["fish", "obj-1 eat", 3]]
    assert skipgram.extract_slot_contexts(counts).to_numpy().tolist() == expected


def test_only_the_most_frequent_nouns_get_a_vector(monkeypatch):
    monkeypatch.setattr(skipgram, "MAX_NOUN_COUNT", 3)
    pairs = make_pairs(*zip("abcde", "vwxyz", [9, 8, 2, 2, 1], strict=True))
    assert skipgram.select_frequent_pairs(pairs)["noun"].tolist() == ["a", "b"]  # c and d tie for third


def test_subsampling_by_hand(monkeypatch):
    monkeypatch.setattr(skipgram, "SUBSAMPLING_THRESHOLD", 0.04)
    weights = skipgram.compute_pair_weights(make_pairs(("a", "x", 64), ("b", "y", 32), ("c", "y", 4)))
    # A share of 0.64 keeps 1/4 + 1/16 of its pairs, 0.36 keeps 1/3 + 1/9, and 0.04 keeps all.
    assert weights[[0, 2]].tolist() == pytest.approx([64 * (5 / 16) ** 2, 4 * 4 / 9])


def test_training_is_reproducible_and_groups_nouns_by_their_contexts():
    pairs = skipgram.extract_slot_contexts(load_dataset("counts", sample=True))
    first, second = (skipgram.train_skipgram.__wrapped__(pairs) for _ in range(2))
    pd.testing.assert_frame_equal(first, second)
    vectors = train_vectors(load_dataset("counts", sample=True))
    assert vectors.similarity("money", "cash") > 0.7 > vectors.similarity("money", "hour")


def test_a_corpus_adds_its_other_relations_and_keeps_the_nouns_of_its_tables(tmp_path):
    (tmp_path / "a.txt").write_text("The baker sliced the bread with a knife.")
    (tmp_path / "b.csv").write_text("verb,subject,object,count\nslice,,cake,2\n")
    counts = mp.verb_contexts(tmp_path)
    assert set(train_vectors(counts).index_to_key) == {"baker", "bread", "cake"}
    assert set(train_vectors(counts, tmp_path).index_to_key) == {"baker", "bread", "cake", "knife"}


def test_counts_with_no_occurrence_are_rejected():
    with pytest.raises(mp.InputError, match="no noun with a context"):
        train_vectors(pd.DataFrame({"verb": ["eat"], "subject": "", "object": "fish", "count": 0}))


def test_the_shipped_vectors_are_small_and_measure_similarity(load_notebook):
    assert shipped.VECTORS.stat().st_size <= 25e6
    vectors = load_reference_vectors()
    assert np.isfinite(vectors.vectors).all()
    covered = load_notebook("10_vectors").add_cosines(load_dataset("similarities"), vectors)
    assert len(covered) > 650 and compute_spearman(covered["similarity"], covered["cosine"]) >= 0.38
