import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm

import metaphoricity as mp
from metaphoricity.choice import frames, ranking
from metaphoricity.choice.ensemble import compute_log_loss, predict_with_nested_cross_validation
from metaphoricity.choice.predictions import predictions
from metaphoricity.stimuli.expressions import add_expressions

M, L = "metaphorical", "literal"


@pytest.fixture
def items(make_items):
    return make_items(
        *[("We", "grasp", "get", "")] * 8,
        pair=list("aaaabbbb"),
        original=[M, M, L, L] * 2,
        human=[M, None, None, L, None, L, None, L],
        vote_share=[0.9, 0.6, 0.4, 0.1, 0.5, 0.2, 0.4, 0.3],
    )


def test_evaluate_by_hand(items):
    scored = predictions(items, "mine", [-1, -2, -3, -4, 3, 1, 2, np.nan])
    writers, annotators = mp.evaluate(scored[::-1], items).to_dict("records")
    # Pair a: 2 of 4 correct, AUC 1. Pair b: 2 of 3 correct, AUC 0.5.
    actual = [writers[key] for key in ("items", "no_choice", "accuracy", "balanced", "metaphor_share", "auc")]
    assert actual == pytest.approx([7, 1, 4 / 7, (2 / 4 + 2 / 3) / 2, 3 / 7, 0.75])
    assert (writers["accuracy_low"], writers["accuracy_high"]) == pytest.approx((1 / 2, 2 / 3))
    actual = [annotators[key] for key in ("items", "no_choice", "accuracy", "majority")]
    assert actual == pytest.approx([3, 1, 1 / 3, 2 / 3])


def test_overlap_and_shares(items, load_notebook):
    notebook = load_notebook("07_evaluation")
    scored = pd.concat([predictions(items, "x", [1, 1, 1, 1, -1, -1, -1, 0]), predictions(items, "y", [1] * 8)])
    assert notebook.compute_overlap(scored, items, "x", "y").value == 4 / 7
    assert notebook.compute_overlap_matrix(scored).loc["x", "y"] == 4 / 7
    assert notebook.compute_shares_by_pair(scored, items)[:2].to_numpy().tolist() == [
        ["x", "a", 1, 0.5, 2],
        ["x", "b", 0, 0, 1],
    ]


def test_duplicate_and_unknown_ids_are_rejected(items):
    scored = predictions(items, "cloze", [1] * 8)
    with pytest.raises(mp.InputError, match="several rows with predictor='cloze' and id='i0'"):
        mp.evaluate(pd.concat([scored, scored]), items)
    with pytest.raises(mp.InputError, match="id='i7', which is not in `items`"):
        mp.evaluate(scored, items[:7])


def test_short_labels_are_accepted_and_an_unpredicted_item_is_counted(items):
    choices = pd.DataFrame({"id": items["id"], "predictor": "mine", "choice": ["met", "Met", "lit", "LIT"] * 2})
    row = mp.evaluate(choices[:7], items.assign(original=["met", "met", "lit", "lit"] * 2)).iloc[0]
    assert row[["accuracy", "items", "no_choice"]].tolist() == [1, 7, 1]
    with pytest.raises(mp.InputError, match="row 0: choice 'yes' is not one of"):
        mp.evaluate(choices.assign(choice="yes"), items)


@pytest.mark.slow
def test_permutation_tests_against_exact_counts(items):
    scored = pd.concat(
        [predictions(items, "ranks", [4, 3, 2, 1, 14, 13, 12, 11]), predictions(items, "flat", [1] * 4 + [2] * 4)]
    )
    tests = ranking.run_ranking_tests(scored, items)
    # Each pair has 6 arrangements of its labels. In 2 of the 36 combinations, both AUCs are 1 or both are 0.
    assert tests.loc["ranks", "auc_p"] == pytest.approx(2 / 36, abs=0.008)
    assert tests.loc["ranks", "auc_holm"] >= tests.loc["ranks", "auc_p"]
    assert tests.loc["ranks", ["auc", "within"]].tolist() == pytest.approx([1, (1 + 0.4) / 2])
    assert tests.loc["flat", "auc"] == 0.5
    assert tests.loc["flat", ["auc_p", "within_p"]].isna().all()
    assert ranking.compute_paired_p(pd.Series([1, 2, 3, 4])) == pytest.approx(2 / 16, abs=0.01)


def test_the_detectable_auc_is_detected_with_80_percent_power(load_notebook):
    design = pd.DataFrame({"pair": np.repeat(range(50), 20), "original": [M, L] * 500})
    shift = 2**0.5 * norm.ppf(load_notebook("20_ranking").compute_detectable_auc(design))
    metaphors, literals = np.random.default_rng(0).normal(size=(2, 2000, 50, 10))

    def compute_mean_auc(shift):
        return (metaphors[..., None] + shift > literals[..., None, :]).mean(axis=(1, 2, 3))

    assert np.mean(compute_mean_auc(shift) > np.quantile(compute_mean_auc(0), 0.975)) == pytest.approx(0.8, abs=0.04)


def simulate_votes():
    rng = np.random.RandomState(0)  # the legacy generator has a fixed stream, so the lme4 values stay valid
    votes = pd.DataFrame(
        [(i // 10, i, (7 * i + 3 * k) % 40) for i in range(200) for k in range(12)], columns=["pair", "id", "worker"]
    )
    votes["x"], votes["z"] = rng.normal(size=200)[votes["id"]], rng.normal(size=20)[votes["pair"]]
    log_odds = 0.5 * votes["x"] + sum(
        rng.normal(0, sd, 200)[votes[group]] for group, sd in [("pair", 0.8), ("worker", 0.5), ("id", 0.6)]
    )
    return votes.assign(vote=(rng.uniform(size=len(votes)) < expit(log_odds)).astype(int))


@pytest.mark.slow
def test_the_mixed_model_agrees_with_lme4(load_notebook):
    """From lme4 2.0.6: glmer(vote ~ x + z + (1|pair) + (1|worker) + (1|id), family = binomial)."""
    fit = load_notebook("21_votes").fit_mixed_model(simulate_votes(), "vote", ["x", "z"], ["pair", "worker", "id"])
    assert np.log(fit["odds"]).tolist() == pytest.approx([0.5284, -0.1622], abs=0.02)
    assert fit["se"].tolist() == pytest.approx([0.0678, 0.2033], rel=0.08)
    assert list(fit.attrs["sd"].values()) == pytest.approx([0.686, 0.487, 0.607], abs=0.06)


def test_log_loss_accepts_fractional_outcomes():
    log_odds = np.log([3, 1 / 4])  # probabilities of 0.75 and 0.2
    expected = -(np.log(0.75) + 0.4 * np.log(0.2) + 0.6 * np.log(0.8)) / 2
    assert compute_log_loss(log_odds, [1, 0.4]) == pytest.approx(expected)


@pytest.mark.slow
def test_a_pairs_labels_do_not_leak_into_its_scores():
    rng = np.random.default_rng(0)
    pairs, features = np.repeat(range(4), 30), pd.DataFrame(rng.normal(size=(120, 2)))
    labels = (features[0] - features[1] + rng.normal(0, 0.3, 120) > 0).to_numpy()
    scores = predict_with_nested_cross_validation(features, labels, pairs)
    assert np.mean((scores > 0) == labels) > 0.85

    # Flip the first pair's labels and distort all of its items but one.
    features.iloc[1:30] += 50
    perturbed_scores = predict_with_nested_cross_validation(features, labels ^ (pairs == 0), pairs)
    assert perturbed_scores[0] == pytest.approx(scores[0])
    assert not np.allclose(perturbed_scores[30:], scores[30:])


def test_a_pairs_bias_depends_only_on_its_lemmas(make_items):
    items = make_items(
        *[("Secret", "sucks in men", "draws men", "secret")] * 2,
        verb_metaphorical=["suck", "mount"],
        verb_literal="draw",
        argument="man",
        relation=["object", "subject"],
    )

    def predict_length_difference(frame_items):
        assert "ecret" not in frame_items.to_csv()
        return predictions(frame_items, "gap", frame_items["metaphorical"].str.len() - frame_items["literal"].str.len())

    assert frames.estimate_pair_bias(add_expressions(items), predict_length_difference).tolist() == [0, 1]
