import re

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.datasets import shipped
from metaphoricity.models import packing, tagger
from metaphoricity.models.tagger import Tagger, run_tagger
from metaphoricity.tagging import metaphors, words

pytestmark = pytest.mark.slow


def test_columns_offsets_and_sentences():
    text = "  “He   butchered\nthe song,” she said. It’s a well-known fact.\n\n😀 Cafe\u0301s sleep."
    actual = mp.metaphors(["", text, "...", "No."])
    assert " ".join(actual) == "text sentence start end word lemma word_class metaphoricity metaphor novelty"
    rows = actual[actual["text"] == 1]
    assert " ".join(rows["word"]) == "He butchered the song she said It ’s a well-known fact Cafés sleep"
    sources = [text[start:end] for start, end in zip(rows["start"], rows["end"], strict=True)]
    assert [source.replace("e\u0301", "é") for source in sources] == rows["word"].tolist()
    assert rows["sentence"].tolist() == [0] * 6 + [1] * 5 + [2] * 2
    assert rows.iloc[1][["start", "lemma", "word_class"]].tolist() == [8, "butcher", "verb"]
    assert actual.iloc[-1][["text", "sentence", "start"]].tolist() == [3, 0, 0]
    assert actual["novelty"].notna().equals(actual["metaphor"])
    assert list(mp.metaphors([])) == list(mp.metaphors(" ")) == list(actual)


def test_a_dash_parts_words_and_a_hyphen_joins_them():
    actual = words.tokenize_passages(["so,--red-hot!—and x-ray--yes"])
    assert " ".join(actual["word"]) == "so , -- red-hot ! — and x-ray -- yes"


def test_a_song_is_butchered_metaphorically_and_a_pig_is_not():
    actual = (
        mp.metaphors(["He butchered the song.", "He butchered the pig.", "I see your point."]).groupby("text").nth(1)
    )
    assert actual["metaphor"].tolist() == [True, False, True]
    assert actual["novelty"].iloc[0] > 0 > actual["novelty"].iloc[2]
    assert mp.metaphors("She was in despair.")["novelty"][2] == -0.23


@given(st.text("ab-. \n'’\u00ad_", max_size=60))
def test_every_letter_is_in_one_word(text):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(words, "MAX_PASSAGE_LENGTH", 20)
        spans = list(words.find_passages(text))
    assert all(end - start <= 20 for start, end in spans)
    tokens = words.tokenize_passages([text[start:end] for start, end in spans])
    assert [letter for letter in "".join(tokens["word"]) if letter in "ab"] == [one for one in text if one in "ab"]


def test_a_sentence_longer_than_the_window_is_labelled_to_its_end():
    prefix = ", ".join(f"{number} men carried {number + 3} boxes" for number in range(140))
    actual = mp.metaphors([f"{prefix}, and then the speaker grasped the {noun}" for noun in ("theory", "rope")])
    assert len(actual) == 2 * 707 and actual["metaphoricity"].between(0, 1).all()
    assert actual.loc[actual["word"] == "grasped", "metaphor"].tolist() == [True, False]


def test_the_fast_pass_agrees_with_a_plain_one_in_float32():
    sentences = [["Grief", "gnawed", "at", "her", "."], ["Prices", "rose", "sharply"], ["An", "unbuttoned", "coat"]] * 9
    logits, _ = run_tagger(sentences, shipped.TAGGER, "cpu")
    tagger, expected = Tagger.load(shipped.TAGGER).eval(), []
    for sentence in sentences[:3]:
        text = " " + " ".join(sentence).replace(" .", ".")
        encoding = tagger.tokenizer(text, return_tensors="pt")
        with torch.no_grad():
            states = tagger.encoder(**encoding, output_hidden_states=True).hidden_states
            alone = torch.layer_norm(tagger.encoder.embeddings.word_embeddings(encoding["input_ids"]), [768])
            tokens = torch.cat([alone, states[len(states) // 2], states[-1]], dim=-1)[0]
            expected += [tagger.head(tokens[slice(*encoding.word_to_tokens(n))].mean(0)) for n in range(len(sentence))]
    assert torch.tensor(logits).sigmoid() == pytest.approx(torch.cat(expected * 9).sigmoid(), abs=0.03)


def test_windows_label_each_piece_once_and_rows_lose_none():
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained("FacebookAI/roberta-base")
    windows = packing.make_windows(tokenizer, [["unbuttoned"] * 150, ["<s>", "x" * 500], ["a"]])
    assert all(len(window.ids) <= packing.ROW_LENGTH and window.ids.count(0) == 1 for window in windows)
    labelled = np.concatenate([batch.words[batch.words >= 0] for batch in packing.pack_batches(windows, 2)])
    tokens = [len(tokenizer.tokenize(" unbuttoned"))] * 150 + [3, 12, 1]
    assert np.bincount(labelled).tolist() == tokens


def test_a_stopped_run_carries_on(monkeypatch):
    text, calls, read = "Hope sank.\n\nThe boat sank.\n\nNight fell.", [], run_tagger

    def interrupt_once(sentences, *more):
        calls.append(sentences[0][0])
        if len(calls) == 2:
            raise KeyboardInterrupt
        return read(sentences, *more)

    monkeypatch.setattr(metaphors, "_BLOCK_SIZE", 15)
    monkeypatch.setattr(tagger, "run_tagger", interrupt_once)
    with pytest.raises(KeyboardInterrupt):
        mp.metaphors(text)
    assert mp.metaphors(text)["sentence"].tolist() == [0, 0, 1, 1, 1, 2, 2]
    assert calls == ["Hope", "The", "The", "Night"]


def test_files_and_directories(tmp_path):
    for name in ("one/a.txt", "one/deep/b.txt", "two/a.txt"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(b"\xef\xbb\xbfThe\r\ncaf\xe9 slept.")
    actual = mp.metaphors(["Yes.", tmp_path / "one"])
    assert actual["text"].unique().tolist() == [0, "a.txt", "deep/b.txt"]
    assert actual.iloc[2][["start", "end", "word"]].tolist() == [4, 8, "café"]
    assert mp.metaphors([tmp_path / "one", tmp_path / "two"])["text"].nunique() == 3


@pytest.mark.parametrize(
    ("name", "clean"),
    [
        ("capitals", "The rumour poisoned the village, and grief swallowed the miller."),
        ("soft_hyphen", "The rumour poisoned the village, and grief swallowed the miller."),
        ("pdf_fffe", "The rumour poisoned the village, and grief swallowed the miller."),
        ("line_end_hyphen", "The farmer carried the bucket and grief swallowed the miller."),
        ("footnote_marks", "The rumour poisoned the village, and grief swallowed the miller. Nobody came."),
        (
            "glued_marks",
            "The rumour - which nobody checked - poisoned the village; grief swallowed the miller! Nobody came.",
        ),
        ("emoji", "The rumour spread and grief swallowed the miller."),
        (
            "entities_tags",
            "The rumour & the lie poisoned the village, and it didn't stop.\n\nGrief swallowed the miller.",
        ),
        ("gutenberg", "Grief swallowed the miller."),
    ],
)
@pytest.mark.filterwarnings("ignore:Not counted")
def test_a_file_or_string_has_the_words_and_verdicts_of_its_clean_text(faults, name, clean):
    file, expected = faults / "texts" / f"{name}.txt", mp.metaphors(clean)
    text = file.read_text("utf-8")
    for actual in (mp.metaphors(file), mp.metaphors(text)):
        assert actual["word"].str.lower().tolist() == expected["word"].str.lower().tolist()
        assert actual[["sentence", "metaphor"]].equals(expected[["sentence", "metaphor"]])
        [(start, end, is_metaphor)] = actual.query("lemma == 'swallow'")[["start", "end", "metaphor"]].to_numpy()
        assert (re.sub(r"\W", "", text[start:end].lower()), is_metaphor) == ("swallowed", True)


def test_the_result_says_what_was_not_counted(faults):
    with pytest.warns(UserWarning, match=r"Not counted: Project Gutenberg's licence .* texts: gutenberg.txt"):
        assert mp.metaphors(faults / "texts" / "gutenberg.txt").attrs["excluded"] == {"Project Gutenberg's licence": 40}
    with pytest.warns(UserWarning, match=r"not English \(words: 7; texts: 2\)"):
        assert mp.metaphors(faults / "texts" / "german_row.csv")["text"].unique().tolist() == ["1", "3"]


def test_headlines_are_sentences_and_a_poem_is_text(faults):
    assert mp.metaphors(faults / "texts" / "one_per_line.txt").groupby("sentence").size().tolist() == [5, 4, 4, 4]
    assert len(mp.metaphors(faults / "texts" / "one_word_per_line.txt")) == 11


def test_a_sorted_series_joins_to_the_right_speaker():
    frame = pd.DataFrame({"speaker": ["Bob", "Ann"], "text": ["Yes.", "No."]}).sort_values("speaker")
    joined = mp.metaphors(frame["text"]).join(frame["speaker"], on="text")
    assert dict(zip(joined["speaker"], joined["word"], strict=True)) == {"Ann": "No", "Bob": "Yes"}


def test_other_faulty_input():
    for faulty in (None, [1], pd.DataFrame({"body": ["a"]}), b"a", ["a" * 1000] * 30_001):
        with pytest.raises(mp.InputError):
            mp.metaphors(faulty)
    with pytest.warns(UserWarning, match=r"pass Path\('novel.txt'\)"):
        mp.metaphors("novel.txt")


def test_novelty_comes_from_the_same_pass():
    sentences = ["She <b>grasped</b> the idea.", "No verb here.", "Grief gnawed at her and swallowed the afternoon."]
    scored = mp.novelty(sentences)
    columns = ["sentence", "verb", "pom", "novelty", "word", "number", "metaphoricity", "metaphor", "pom_percentile"]
    assert list(scored) == columns
    assert scored["verb"].fillna("").tolist() == ["grasp", "", "gnaw", "swallow"]
    assert scored["sentence"].tolist() == [*sentences, sentences[2]]
    for column in ("pom", "pom_percentile"):
        assert scored[column][0] == mp.pom("grasp")[column][0]
    gnawed = mp.metaphors(sentences[2]).iloc[1]
    assert scored.loc[2, ["novelty", "metaphoricity"]].tolist() == pytest.approx(
        gnawed[["novelty", "metaphoricity"]].tolist(), abs=0.02
    )
    assert mp.novelty(["They lay the foundation.", "He lay there."])["verb"].tolist() == ["lay", "lie"]


def test_novelty_without_a_verb_or_of_too_long_a_text():
    assert mp.novelty(["", "A red door."])[["verb", "novelty", "metaphor"]].isna().all(axis=None)
    assert list(mp.novelty([]))[:4] == ["sentence", "verb", "pom", "novelty"]
    with pytest.raises(mp.InputError, match="10,000 characters"):
        mp.novelty("a " * 6000)
