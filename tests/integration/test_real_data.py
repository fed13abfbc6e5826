"""The published files and their irregularities. Expected values come from their documentation or from inspection."""

import re

import pandas as pd
import pytest
from notebook_loader import load_definitions

import metaphoricity as mp
from metaphoricity.datasets.catalogue import LOADERS, load_dataset
from metaphoricity.nlp.spans import find_differing_words
from metaphoricity.pom_index.vectors import train_vectors
from metaphoricity.utils.stats import compute_spearman

pytestmark = pytest.mark.usefixtures("mirror")


@pytest.fixture(scope="module")
def items():
    return mp.load_discourses().set_index("id", drop=False)


@pytest.mark.parametrize("name", LOADERS)
def test_a_dataset_and_its_columns_are_documented(name):
    assert f'"{name}"' in load_dataset.__doc__
    columns = {column for column in load_dataset(name) if ":" not in column}  # features are documented as a group
    assert columns == set(re.findall(r"`(\w+)`", LOADERS[name].__doc__))


def test_the_design(items):
    assert items.groupby(["pair", "original"]).size().tolist() == [10] * 100
    assert items["human"].value_counts().to_dict() == {"literal": 166, "metaphorical": 121}
    assert items.drop(columns="human").notna().all(axis=None)  # the study set's "tie" and "-" do not get in


def test_roles_and_spellings_of_pairs(items):
    pairs = items.drop_duplicates("pair").set_index("pair")[["verb_metaphorical", "argument", "relation"]]
    assert pairs["relation"].value_counts().to_dict() == {"object": 36, "subject": 14}
    assert pairs.loc["colour harmonise / colour match"].tolist() == ["harmonise", "colour", "subject"]
    assert pairs.loc["colour judgement / affect judgement"].tolist() == ["colour", "judgement", "object"]
    assert {"suck", "organise"} <= {*items["verb_metaphorical"], *items["verb_literal"]}


def test_texts_are_unquoted_and_cut_at_the_last_slot(items):
    assert not (items["before"] + items["after"]).str.contains(r"\r|</?s>").any()
    assert items["before"].str.contains("[...]", regex=False).sum() == 7
    assert not items["before"].str.endswith("[...]").any()
    assert items.loc["d3", "before"].startswith("We defend")
    assert '""' not in items.loc["d3", "before"]


def test_twelve_items_differ_in_more_than_one_word(items):
    sizes = items.apply(lambda item: tuple(map(len, find_differing_words(item.metaphorical, item.literal))), axis=1)
    assert sizes.value_counts().to_dict() == {(1, 1): 988, (2, 1): 10, (2, 2): 2}
    assert set(sizes.index[sizes == (2, 2)]) == {"d31", "d809"}


def test_misfiled_votes_go_back_to_their_items(items):
    assert load_dataset("votes").groupby("id").size().tolist() == [15] * 1000
    assert items.loc[["d18", "d341", "d688", "d88"], "literal"].str.split().str[0].tolist() == [
        "discussed",
        "discuss",
        "may",
        "saturated",
    ]
    assert items.loc["d816", "pair"] == "pour money / invest money"


@pytest.mark.parametrize("key", ["filed_under", "id"])
def test_the_gold_is_the_votes_with_70_percent_agreement(items, key):
    shares = load_dataset("votes").query("regular").groupby(key)["vote"].value_counts(normalize=True)
    assert dict(shares.index[shares >= 0.7].tolist()) == items["human"].dropna().to_dict()


@pytest.mark.parametrize(
    ("id_", "last_word", "after"),
    [
        ("d1", "to", "that comes"),
        ("d151", "happen!)", "one iota."),  # an auxiliary in both prefix and candidate
        ("d120", "son", "."),  # a misspelt candidate
        ("d334", "may", "themselves,"),  # a plural in the original
        ("d890", "Undine", ", we still"),  # the original's words in another order
        ("d678", "the", "Jews from"),  # footnote numbers in the original
    ],
)
def test_the_text_around_the_slot(items, id_, last_word, after):
    assert items.loc[id_, "before"].split()[-1] == last_word
    assert items.loc[id_, "after"].startswith(after)


def test_no_candidate_repeats_its_prefix_and_the_extra_paragraph_is_unused(items):
    repeats_prefix = items["before"].str.lower().str.split().str[-1] == items["literal"].str.lower().str.split().str[0]
    assert items.index[repeats_prefix].tolist() == []
    assert items.query("argument == 'story' and relation == 'object'")["before"].nunique() == 20


def test_norms_keep_words_that_look_like_missing_values():
    concreteness, emotions = load_dataset("concreteness"), load_dataset("emotions")
    assert (len(concreteness), len(emotions)) == (39954, 13915 - 10)  # ten words are there with a capital too
    assert {"null", "true", "false"} <= set(concreteness["word"]) & set(emotions["word"])
    medians = concreteness.groupby("word_class")["concreteness"].median()
    assert [concreteness["concreteness"].median(), *medians[["noun", "verb", "adjective"]]] == pytest.approx(
        [2.88, 3.66, 2.89, 2.32], abs=0.006
    )


def test_bnc_counts_and_their_vectors(items):
    counts = load_dataset("counts", "BNC")
    totals = counts.groupby("verb")["count"].sum()
    assert (len(totals), totals["butcher"], round(totals.sum(), -4)) == (4876, 7, 6_590_000)
    assert "nan" in set(counts["subject"])
    actual = mp.predict(items, "frequency", counts=counts).set_index(items["pair"]).groupby("pair").first()
    assert actual.loc["colour judgement / affect judgement", "count_literal"] > 0  # the counts spell it judgment
    assert actual.loc["mount production / organise production", "count_literal"] > 0
    covered = load_definitions("10_vectors").add_cosines(load_dataset("similarities"), train_vectors(counts))
    assert compute_spearman(covered["similarity"], covered["cosine"]) > 0.35


def test_the_bnc_is_banded_by_the_papers_cutoffs():
    """The BNC's counts hold 717 occurrences of *obey*, and far more of *imagine*, with more varied objects."""
    actual = mp.pom(["obey", "imagine"], counts="bnc", thresholds=[0.5])
    assert actual.loc[0, ["occurrences", "low_below", "high_above"]].tolist() == [717, 1, 3]
    assert actual["pom"][0] > actual["pom"][1]


def test_nearly_all_of_mohammads_verbs_have_a_band():
    verbs = load_dataset("graded_sentences")["verb"].unique()
    assert len(verbs) == 440 and mp.pom(verbs)["band"].notna().mean() >= 0.95


def test_mohammads_pairs_are_read_without_conversion(mirror):
    items = mp.read_items(mirror / "mohammad" / "Data-Table2-which-is-more-emotional.tsv")
    measures = ["concreteness", "valence", "arousal", "age_of_acquisition"]
    actual = mp.measure(items, measures).set_index(["id", "condition"])
    assert len(actual) == 2 * 171
    assert actual.loc["3", "word"].tolist() == ["blazed", "shot"]  # the file has the literal one first
    assert actual.loc[("1", "metaphorical"), ["lemma", "argument", "relation"]].tolist() == [
        "abuse",
        "alcohol",
        "object",
    ]
    published = pd.read_csv(mirror / "affect" / "Ratings_Warriner_et_al.csv", index_col="Word").loc["abuse"]
    assert (
        actual.loc[("1", "metaphorical"), ["valence", "arousal"]].tolist()
        == published[["V.Mean.Sum", "A.Mean.Sum"]].tolist()
    )
    assert load_dataset("acquisition").set_index("word").at["abacus", "age_of_acquisition"] == 8.69


def test_vuamc():
    uses = load_dataset("metaphors")
    assert (len(uses), uses["verb"].nunique(), (uses["novelty"] >= 0.5).sum()) == (6500, 1162, 88)
    assert not {"be", "do", "have"} & set(uses["verb"])
    assert uses.query("particle != ''").iloc[0][["word", "particle"]].tolist() == ["breaking", "up"]


def test_parde_and_nielsen_are_pooled_by_verb_token():
    ratings = load_dataset("ratings").set_index("id")
    assert sum(ratings.attrs["pairs"].values()) == 18452
    assert ratings.attrs["pairs"]["match no token"] == 227
    assert len(ratings) == pytest.approx(3900, abs=50)
    assert ratings.loc["s7707w19", "verb"] == "predict"
    # The token is in three pairs, which have five ratings of 1 and ten of 0.
    assert ratings.loc["s7707w19", ["l1", "l2"]].tolist() == pytest.approx([5 / 45, 5 / 15])


def test_mohammads_confidence_becomes_the_share_who_chose_metaphorical():
    rated = load_dataset("graded_sentences")
    assert (len(rated), rated["verb"].nunique(), rated["l1"][0]) == (1639, 440, 0.9)
    assert (rated["l1"] > 0.5).sum() <= 410 <= (rated["l1"] >= 0.5).sum()  # so many are classed as metaphorical


def test_wordnet_and_semcor():
    senses, uses = load_dataset("senses"), load_dataset("sense_uses")
    assert senses.query("verb == 'grasp'")["sense"].tolist() == ["grasp.v.01", "grok.v.01"]
    assert senses.query("verb == 'take' and phrase == 'place'")["sense"].tolist() == ["happen.v.01"]
    took = uses[uses["id"].str.startswith("br-a01")].query("verb == 'take'").iloc[0]
    assert took[["word", "particle", "right", "sense"]].tolist() == ["took", "place", "place .", "happen.v.01"]
    assert set(zip(uses["verb"], uses["sense"], strict=True)) <= set(zip(senses["verb"], senses["sense"], strict=True))
