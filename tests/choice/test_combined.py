import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import metaphoricity as mp
from metaphoricity.choice import frames
from metaphoricity.choice.ensemble import compute_log_odds, fit_weights
from metaphoricity.choice.features import compute_count_features, select_feature_columns
from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import load_dataset

pytestmark = pytest.mark.slow

TEXTS = ["It rained. The girls [devoured / read] every book.", "The row [simmered / continued] for days."]


@pytest.fixture
def tiny_config(tiny_model_paths, monkeypatch):
    config = shipped.read_combined_config() | {
        "causal_model": tiny_model_paths["llama"],
        "masked_model": tiny_model_paths["roberta"],
    }
    monkeypatch.setattr(shipped, "read_combined_config", lambda: config)


def test_an_item_scores_the_same_alone_and_each_option_counts(tiny_config):
    items = pd.DataFrame({"text": TEXTS})
    options = {"device": "cpu", "precision": "float32"}
    both = mp.predict(items, "combined", **options)
    assert both["probability"].tolist() == pytest.approx(1 / (1 + np.exp(-both["score"])))
    assert mp.predict(items[1:], "combined", **options)["score"][0] == pytest.approx(both["score"][1], abs=0.05)
    for option in [{"sides": "prefix"}, {"gold": "human"}]:
        assert not np.allclose(mp.predict(items, "combined", **options, **option)["score"], both["score"])


def test_the_prefix_is_blind_to_the_text_after(tiny_config):
    items = pd.DataFrame(
        {"text": [f"The girls [devoured the book / read the book] {end}." for end in ("twice", "in May")]}
    )
    first, second = mp.predict(items, "combined", sides="prefix")["score"]
    assert first == pytest.approx(second, abs=1e-6)


def test_a_verb_that_the_counts_lack_gives_no_count_feature():
    items = pd.DataFrame({"text": [f"Their fate [lies / {verb}] in his hands." for verb in ("is", "rests")]})
    counts = pd.DataFrame({"verb": ["lie", "rest"], "subject": "fate", "object": "", "count": [7, 1]})
    for feature in compute_count_features(mp.read_items(items), counts).values():
        np.testing.assert_allclose(feature, [np.nan, np.log(8 / 2)])


def test_frames_come_from_the_two_verbs_contexts():
    rows = [("pour", "cook", "milk", 9), ("pour", "state", "money", 1), ("invest", "bank", "money", 2)]
    counts, frame_texts = pd.DataFrame(rows, columns=["verb", "subject", "object", "count"]), []
    item = pd.DataFrame([("pour", "invest", "money", "money", "object")], columns=frames._LEMMAS)

    def predict_frames(framed):
        frame_texts.extend(framed["before"] + " " + framed["metaphorical"] + " / " + framed["literal"])
        return pd.DataFrame({"score": [1, 2, 6]})

    assert frames.estimate_pair_bias(item, predict_frames, counts).tolist() == [3]
    assert frame_texts == [f"The {who} poured the money / invested the money" for who in ("state", "cook", "bank")]


def test_the_weights_give_scikit_learns_log_odds():
    x = pd.DataFrame(np.random.default_rng(0).normal(3, [1, 20], (60, 2)), columns=["a", "b"])
    y = x["a"] + np.sin(np.arange(60)) > 3
    expected = make_pipeline(StandardScaler(), LogisticRegression(alpha=1 / 0.3)).fit(x, y).decision_function(x)
    assert compute_log_odds(x, fit_weights(x, y, 0.3)) == pytest.approx(expected, abs=1e-3)


def test_the_attempt_that_does_best_on_the_new_items_comes_first(load_notebook):
    random, y = np.random.default_rng(0), np.arange(200) % 2
    items = pd.DataFrame({"pair": np.arange(200) // 20, "original": np.where(y, "metaphorical", "literal")})

    def draw_features(causal, tagger):
        return pd.DataFrame({"causal: verb": causal * y, "tagger: x": tagger * y}) + random.normal(size=(200, 2))

    # The tagger helps on the known items, and misleads on the new ones.
    features_by_model = {
        model: pd.concat([draw_features(effect, 2), draw_features(effect, -2)])
        for model, effect in [("s", 0), ("l", 3)]
    }
    table = load_notebook("build/scores").compare_attempts(items, items, features_by_model)
    assert table.loc[0, ["causal_model", "extras"]].tolist() == ["l", ""]


def test_the_shipped_weights_are_those_of_the_chosen_attempt(mirror, load_notebook):
    config, best = shipped.read_combined_config(), load_dataset("attempts").fillna("").iloc[0]
    assert [config["causal_model"].partition("@")[0], " + ".join(config["extras"])] == best[:2].tolist()
    features = select_feature_columns(load_dataset("features").drop(columns="id"), "both", config["extras"])
    actual = load_notebook("build/scores").fit_task_weights(mp.load_discourses(), features)
    pd.testing.assert_frame_equal(actual, shipped.read_combined_weights(), atol=1e-3)
