import re

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import load_dataset
from metaphoricity.datasets.pairs import read_pairs
from metaphoricity.models import tagger_training
from metaphoricity.models.tagger import Tagger
from metaphoricity.tagging import novelty
from metaphoricity.tagging.words import group_sentences

pytestmark = pytest.mark.slow

RANDOM = np.random.default_rng(0)
FEATURES = pd.DataFrame(RANDOM.normal(3, [1, 50], (2000, 2)), columns=["word: a", "word: b"])
SCORES = FEATURES["word: a"] - FEATURES["word: b"] / 100 + RANDOM.normal(0, 0.1, 2000)


@pytest.fixture(scope="module")
def notebook(load_notebook):
    return load_notebook("build/tagger")


def test_the_weights_score_as_scikit_learn_does():
    expected = make_pipeline(StandardScaler(), Ridge(novelty.RIDGE_PENALTY)).fit(FEATURES, SCORES).predict(FEATURES)
    actual = novelty.apply_weights(FEATURES, novelty.fit_weights(FEATURES, SCORES))
    assert actual.to_numpy() == pytest.approx(expected, abs=1e-4)


def test_a_lemmas_ratings_do_not_leak_into_its_scores(load_notebook):
    predict_out_of_fold = load_notebook("27_novelty").predict_out_of_fold
    lemmas = pd.Series([f"verb{row % 50}" for row in range(2000)])
    before = predict_out_of_fold(FEATURES, SCORES, lemmas)
    after = predict_out_of_fold(FEATURES, SCORES.mask(lemmas == "verb7", 99), lemmas)
    assert after[lemmas == "verb7"].tolist() == before[lemmas == "verb7"].tolist()
    assert (after != before).mean() > 0.7


def test_calibration_by_hand(notebook):
    # One in five is a metaphor at 0 and four in five at 1. F1 peaks at 0.8, when those at 1 are flagged.
    fitted = notebook.fit_calibration(np.repeat([0.0, 1.0], 500), np.repeat([1, 0, 1, 0], [100, 400, 400, 100]))
    assert fitted == pytest.approx((2 * np.log(4), -np.log(4), 0.4), abs=0.01)


def test_resumed_training_gives_the_same_weights_as_uninterrupted_training(notebook, tmp_path, monkeypatch):
    model_config, training_config = (
        notebook.STUDENT._replace(layers=1, first_adapted=0, rank=2),
        notebook.STUDENT_TRAINING,
    )
    epochs = [tagger_training.EpochData([["Hope", "sank"]], np.array([0.0, 1]), np.ones(2))] * 4
    tagger_training.train_tagger(model_config, training_config, epochs, tmp_path / "uninterrupted")

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(tagger_training, "_SAVE_INTERVAL", 3)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Tagger, "save", raise_interrupt)
        tagger_training.train_tagger(model_config, training_config, epochs, tmp_path / "resumed")
    assert (tmp_path / "resumed.unfinished").exists()
    tagger_training.train_tagger(model_config, training_config, epochs, tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "uninterrupted").read_bytes()


def test_the_shipped_tagger_is_small_and_is_the_notebooks_student(notebook):
    assert shipped.TAGGER.stat().st_size < 15_000_000
    assert Tagger.load(shipped.TAGGER).design == notebook.STUDENT


def test_the_sets_of_pairs_share_no_lemma():
    parts = ("test", "development", "training", "further_training")
    test, development, *training = (set(read_pairs(part)["lemma"]) for part in parts)
    assert not test & development and not (test | development) & set().union(*training)
    first = read_pairs("test").iloc[0]
    assert first[["left", "word", "right", "metaphor"]].tolist() == ["Doubt ", "climbed", " the stairs.", True]


def test_the_shared_tasks_split(mirror):
    words = load_dataset("vua_words")
    test = words[words["part"] == "test"]
    assert (test["task_verb"].sum(), test["task_content"].sum(), words["task_verb"].sum()) == (5873, 22196, 23113)
    assert words.groupby("part")["text"].nunique().to_dict() == {"training": 76, "held out": 14, "test": 27}
    assert len(load_dataset("mohx")) == 647


def test_no_sentence_of_mohammads_is_trained_on(notebook, mirror):
    def extract_letters(text):
        return re.sub("</?b>|[^a-z]", "", text.lower())

    rated = pd.read_csv(mirror / "mohammad" / "Data-metaphoric-or-literal.txt", sep="\t", skiprows=2, quoting=3)
    pair_words = [notebook.label_pair_words(read_pairs(part)) for part in ("training", "further_training")]
    parts = [notebook.load_unlabelled_words(), *pair_words]
    training_sentences = {extract_letters("".join(sentence)) for part in parts for sentence in group_sentences(part)}
    assert len(rated) == 1639 and not training_sentences & set(rated["sentence"].map(extract_letters))
