import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from bs4 import BeautifulSoup
from scipy.stats import binomtest

import metaphoricity as mp
from metaphoricity.io import corrections
from metaphoricity.report import marked
from metaphoricity.tagging.evaluation import score_verdicts
from metaphoricity.tagging.rates import add_context, add_metadata, assign_groups, compute_rates, rank_by_freshness

TEXTS = {"007": "<i> NA sank =A1"}
WORDS = pd.DataFrame(
    {"text": "007", "start": [4, 7, 12], "end": [6, 11, 15], "word": ["NA", "sank", "=A1"], "word_class": "other"}
).assign(metaphor=[False, True, True], metaphoricity=[0, 1, 0.5], novelty=[np.nan, 0, 0.6])


def test_agreement_by_hand():
    actual = score_verdicts([1, 1, 1, 0, 0], [1, 0, 0, 1, 0], list("aabbb"))
    assert [actual[name] for name in ("metaphors", "precision", "recall", "f1")] == pytest.approx(
        [3, 1 / 2, 1 / 3, 0.4]
    )
    assert (actual["recall_low"], actual["recall_high"]) == (0, 0.5)  # text b twice, or text a twice


def test_a_density_has_the_clustered_interval_of_statsmodels():
    random, sentence = np.random.default_rng(0), np.repeat(range(400), 20)
    metaphor = random.random(8000) < random.uniform(0, 0.5, 400)[sentence]
    words = pd.DataFrame({"text": "a", "sentence": sentence, "metaphor": metaphor})
    fitted = sm.OLS(1000.0 * metaphor, np.ones(8000)).fit(cov_type="cluster", cov_kwds={"groups": sentence})
    actual = compute_rates(words, "text").loc["a"]
    assert actual[["per_1000_low", "per_1000_high"]].tolist() == pytest.approx(fitted.conf_int()[0], abs=0.7)
    grouped = compute_rates(words.assign(text=sentence, sentence=0, group="g"), "group").loc["g"]
    assert grouped.tolist() == pytest.approx(actual.tolist())

    none = compute_rates(words.assign(metaphor=False), "text").loc["a", "per_1000_high"]
    assert none == pytest.approx(1000 * binomtest(0, 8000).proportion_ci(method="wilson").high, rel=0.01)
    assert np.isnan(compute_rates(words.head(20), "text").loc["a", "per_1000_low"])


def test_a_page_has_the_text_as_it_was(tmp_path):
    metaphors = rank_by_freshness(WORDS)
    assert metaphors["freshness"].tolist() == [0.5, 0.4]
    address = marked.write_pages(TEXTS, metaphors, tmp_path)["007"]
    article = BeautifulSoup((tmp_path / address).read_text("utf-8"), "html.parser").article
    assert article.text == TEXTS["007"]
    assert [(mark.text, *mark["class"]) for mark in article("mark")] == [("sank", "strength0"), ("=A1", "strength2")]


@pytest.fixture
def sheet(tmp_path):
    corrections.write_correction_sheet(add_context(WORDS, TEXTS), tmp_path / "sheet.xlsx")
    return pd.read_excel(tmp_path / "sheet.xlsx", dtype=str, keep_default_na=False)


def read_sheet(source, words=WORDS):
    return corrections.read_correction_sheet(source, words, TEXTS)


def test_a_sheet_is_read_back_in_any_order(sheet, tmp_path):
    assert read_sheet(tmp_path / "sheet.xlsx").checked["corrected"].tolist() == [False, True, True]
    assert sheet.loc[1, ["left", "right"]].tolist() == ["<i> NA", "=A1"]
    checked = read_sheet(sheet.assign(metaphor=["Yes", "", "no"]).iloc[::-1]).checked
    assert checked[["word", "metaphor", "corrected"]].to_numpy().tolist() == [["=A1", True, False], ["NA", False, True]]
    invalid_sheets = {
        "not at that offset": sheet.replace("sank", "rose"),
        "twice": sheet.iloc[[0, 0]],
        "is not one of": sheet.assign(metaphor="maybe"),
        "no row has": sheet.assign(metaphor=""),
    }
    for cause, invalid_sheet in invalid_sheets.items():
        with pytest.raises(mp.InputError, match=cause):
            read_sheet(invalid_sheet)


def test_a_second_round_keeps_the_verdicts_and_columns_of_the_first(sheet, tmp_path):
    first = sheet.iloc[[2, 0]].assign(metaphor=["no", "yes"], **{"My note": ["=odd", "007"]})
    file = tmp_path / "second.xlsx"
    corrections.write_correction_sheet(add_context(WORDS[:2], TEXTS), file, read_sheet(first))
    second = pd.read_excel(file, dtype=str, keep_default_na=False)
    assert second[["start", "word", "metaphor", "My note"]].to_numpy().tolist() == [
        ["4", "NA", "yes", "007"],
        ["7", "sank", "", ""],
        ["12", "=A1", "no", "=odd"],
    ]
    assert read_sheet(file).checked["corrected"].tolist() == [True, False]


def test_a_verdict_on_a_string_that_is_no_longer_a_word_is_listed_and_kept(sheet):
    earlier = read_sheet(sheet, WORDS[1:])
    assert (earlier.unmatched["word"].tolist(), len(earlier.checked), len(earlier.sheet)) == (["NA"], 2, 3)


@pytest.mark.parametrize(
    ("name", "message", "expected"),
    [
        ("group_na.csv", "'NA' is counted as a group", ["EU", "NA", "no group"]),
        ("group_case.csv", "'control' is counted as 'Control'", ["Control", "Control"]),
    ],
)
def test_a_doubtful_group_is_reported(faults, name, message, expected):
    with pytest.warns(UserWarning, match=message):
        assert assign_groups(mp.read_texts(faults / "tables" / name)).tolist() == expected


def test_groups_may_be_absent_or_numbers():
    assert assign_groups(pd.DataFrame({"id": [1]})).tolist() == ["no group"]
    assert assign_groups(pd.DataFrame({"group": [1, np.nan]})).tolist() == ["1", "no group"]


def test_metadata_does_not_replace_a_result_column():
    texts = pd.DataFrame({"id": ["007"], "text": "", "word": "key", "year": 1990})
    assert add_metadata(WORDS, texts).loc[1, ["word", "word_own", "year"]].tolist() == ["sank", "key", 1990]
