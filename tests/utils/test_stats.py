import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import spearmanr
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score, roc_auc_score

from metaphoricity.utils import stats


@pytest.mark.slow
@given(st.integers(0, 1000))
def test_metrics_agree_with_scipy_and_scikit_learn(seed):
    x, y, z = np.random.default_rng(seed).integers(0, 4, (3, 60))
    assert stats.compute_auc(y > 1, x) == pytest.approx(roc_auc_score(y > 1, x))
    assert stats.compute_balanced_accuracy(y, x) == pytest.approx(balanced_accuracy_score(y, x))
    assert stats.compute_kappa(x > 1, y > 0) == pytest.approx(cohen_kappa_score(x > 1, y > 0))
    expected_weighted = balanced_accuracy_score(y, x, sample_weight=z + 0.1)
    assert stats.compute_balanced_accuracy(y, x, z + 0.1) == pytest.approx(expected_weighted)
    assert stats.score_classification(y, x, z, weights=z + 0.1)["balanced"] == pytest.approx(expected_weighted)
    xy, xz, yz = (spearmanr(*arrays).statistic for arrays in [(x, y), (x, z), (y, z)])
    assert stats.compute_spearman(x, y) == pytest.approx(xy)
    assert stats.compute_spearman(x, y, z) == pytest.approx((xy - xz * yz) / np.sqrt((1 - xz**2) * (1 - yz**2)))


def test_auc_is_exact_with_ties_and_nan_with_one_class():
    assert stats.compute_auc([True, True, False, False], [3, 1, 1, 0]) == 3.5 / 4
    assert stats.compute_auc([True, False], [1, 1]) == 0.5
    assert np.isnan(stats.compute_auc([True, True], [1, 2]))


def test_repeating_a_clusters_rows_does_not_narrow_the_interval():
    values = np.random.default_rng(0).normal(size=100)
    repeated = stats.bootstrap_statistic(np.mean, np.repeat(range(100), 20), np.repeat(values, 20))
    assert repeated.high - repeated.low == pytest.approx(2 * 1.96 * values.std() / 10, rel=0.08)


def test_one_cluster_gives_no_interval():
    assert f"{stats.bootstrap_statistic(np.mean, ['a', 'a'], [0, 1]):.0%}" == "50%"
    assert f"{stats.Estimate(-0.1, -0.25, 0.05):.2f}" == "−0.10 [−0.25, 0.05]"


def test_holm_skips_missing_tests():
    np.testing.assert_allclose(stats.adjust_p_values([[0.01, np.nan], [0.04, 0.03]]), [[0.03, np.nan], [0.06, 0.06]])


@pytest.mark.slow
@given(st.lists(st.tuples(st.sampled_from("abcd"), st.booleans(), st.booleans()), min_size=1, max_size=12))
@settings(max_examples=8)
def test_bootstrap_mean_equals_bootstrap_statistic(rows):
    clusters, gold, predicted = map(np.array, zip(*rows, strict=True))
    for statistic, classes in [(stats.compute_accuracy, None), (stats.compute_balanced_accuracy, gold)]:
        expected = stats.bootstrap_statistic(statistic, clusters, gold, predicted, seed=3)
        np.testing.assert_allclose(stats.bootstrap_mean(clusters, gold == predicted, classes, seed=3), expected)
