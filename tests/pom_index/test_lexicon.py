import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metaphoricity as mp
from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import SAMPLE, load_dataset
from metaphoricity.pom_index import cutoffs
from metaphoricity.pom_index.clustering import BANDS, PAPER_CUTOFFS, apply_cutoffs, assign_band, compute_pom_table
from metaphoricity.pom_index.counts import merge_spellings, select_verbs
from metaphoricity.pom_index.cutoffs import assign_held_out_bands, compute_band_agreement, fit_cutoffs
from metaphoricity.pom_index.lexicon import format_status_counts, resolve_lemmas
from metaphoricity.pom_index.vectors import load_reference_vectors, train_vectors
from metaphoricity.report.results import PUBLISHED

FORMS = """obey:obey Obeys:obey OBEYED:obey obeying:obey took:take taken:take goes:go has:have understood:understand
withdrew:withdraw overcame:overcome carries:carry carried:carry dying:die hoping:hope hopping:hop stared:stare
starring:star singing:sing freed:free agreed:agree passes:pass uses:use watches:watch travelled:travel traveled:travel
panicked:panic mixed:mix visited:visit needed:need focused:focus quoted:quote invited:invite found:found
putting:put bathed:bathe centred:center centered:center practised:practice ploughed:plough overfed:overfeed
dared:dare undergoes:undergo lain:lie proven:prove co-operated:cooperate"""


def make_shared_verbs(poms, bands):
    return pd.DataFrame({"pom": poms, "band_reference": bands}, dtype=object).astype({"pom": float})


@pytest.fixture(scope="module")
def sample_vectors():
    return train_vectors(load_dataset("counts", sample=True))


def test_any_form_and_letter_case_finds_its_lemma():
    forms, lemmas = zip(*(pair.split(":") for pair in FORMS.split()), strict=True)
    actual = mp.pom(forms)
    assert actual[["verb", "lemma"]].to_numpy().tolist() == list(map(list, zip(forms, lemmas, strict=True)))
    assert np.array_equal(
        actual["pom"], shipped.read_lexicon().set_index("verb").loc[list(lemmas), "pom"], equal_nan=True
    )
    alternatives = actual.set_index("verb")["also_form_of"]
    assert alternatives[["found", "putting", "bathed", "took"]].fillna("").tolist() == ["find", "putt", "bath", ""]


def test_either_spelling_and_unknown_verbs():
    actual = mp.pom(["organised", "Organizing", "coloured", " color ", "zorping", "", "null"])
    assert actual["pom"][0] == actual["pom"][1] != actual["pom"][2] == actual["pom"][3]
    assert actual["status"][4:].tolist() == ["unknown"] * 3
    assert actual["band"][4:].isna().all()
    assert mp.pom([]).empty


def test_a_phrase_finds_its_phrasal_verb_or_else_its_head_and_says_which():
    raw_verbs = [
        "gave up",
        "cope with",
        "to grasp",
        "melt.",
        "has been taken",
        "<b>Obeyed</b>",
        "have to",
        "didn’t see",
    ]
    actual = mp.pom(pd.DataFrame({"Verb": raw_verbs}))
    assert actual["lemma"].tolist() == ["give up", "cope", "grasp", "melt", "take", "obey", "have", "see"]
    assert actual["notes"].str.contains("no entry for the phrase").tolist() == [False, True, *[False] * 4, True, False]
    verbs = pd.DataFrame({"verb": ["give", "give up"], "occurrences": [9, 1]})
    assert resolve_lemmas(["gave up", "gives in"], verbs)["lemma"].tolist() == ["give up", "give"]


@pytest.mark.parametrize(
    ("phrase", "expected"),
    {
        "fell apart": "fall apart",
        "falls apart": "fall apart",
        "fell away": "fall",
        "fell": "fell",
        "wound down": "wind down",
        "pick it up": "pick up",
        "picked the child up": "pick up",
        "pick it up again": "pick up",
        "give up on": "give up",
        "have lunch": "have",
        "had doubts": "have",
        "had already lunched": "lunch",
        "has to lunch": "lunch",
        "co-operated": "cooperate",
        "re-signing": "re-sign",
        "resigning": "resign",
    }.items(),
)
def test_a_phrase_resolves_to_its_lemma(phrase, expected):
    occurrences = {"fall": 900, "fell": 20, "fall apart": 50, "wind down": 30, "wound down": 1, "pick": 9, "pick up": 9}
    occurrences |= dict.fromkeys(["give up", "give on", "have", "lunch", "doubt", "cooperate", "re-sign", "resign"], 5)
    verbs = pd.DataFrame({"verb": list(occurrences), "occurrences": occurrences.values()})
    assert resolve_lemmas([phrase], verbs)["lemma"][0] == expected


def test_the_lexicon_has_hyphenated_verbs():
    lemmas = mp.pom(["co-opted", "co-founded", "co-operate", "cooperate", "re-sign", "resign", "co"])["lemma"]
    assert lemmas.fillna("").tolist() == ["co-opt", "co-found", "cooperate", "cooperate", "re-sign", "resign", ""]


def test_too_little_evidence_gives_no_band():
    actual = mp.pom(["tithe", "steamroller", "take"])
    assert actual["status"].tolist() == ["sparse", "sparse", "ok"]
    assert actual["band"].fillna("none").tolist() == ["none", "none", "low"]
    assert mp.pom().dropna(subset="band")["occurrences"].min() == 20


def test_a_few_equal_clusters_are_not_low_however_many_their_uses(sample_vectors):
    counts = pd.DataFrame({"verb": "butcher", "subject": "", "object": ["pig", "money", "law"], "count": 500})
    options = {"vectors": sample_vectors, "thresholds": [0.3], "cutoffs": (1, 3)}
    actual = mp.pom("butcher", counts=counts, **options)
    assert actual.loc[0, ["pom", "status", "band"]].fillna("none").tolist() == [0, "even clusters", "none"]


def test_even_clusters_are_low_only_when_they_are_many_and_well_filled():
    table = pd.DataFrame({"pom": 0.1, "clusters": [9, 25, 25], "occurrences": [900, 30, 900], "status": "ok"})
    assert apply_cutoffs(table, PAPER_CUTOFFS)["band"].fillna("none").tolist() == ["none", "none", "low"]
    assert apply_cutoffs(table.assign(pom=1.5), PAPER_CUTOFFS)["band"].count() == 2


def test_agreement_is_measured_on_verbs_that_set_no_cutoff():
    """Fitted to both, the cut-offs would give each its band. Fitted to the other, they give neither."""
    verbs = make_shared_verbs([2, 5], ["low", "middle"])
    assert assign_held_out_bands(verbs).tolist() == ["middle", "high"]


def test_the_lexicon_needs_no_download_cache_or_heavy_library(tmp_path):
    script = "import sys, metaphoricity as mp; print(mp.pom(['mauled'])['band'][0], *sys.modules)"
    environment = os.environ | {"METAPHORICITY_DATA": str(tmp_path / "data"), "METAPHORICITY_MIRROR": str(tmp_path)}
    band, *loaded = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True).split()
    assert band == "high"
    assert not {"torch", "transformers", "spacy", "sklearn", "gensim", "matplotlib", "requests"} & set(loaded)
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("name", shipped.PUBLISHED_FILE_NAMES)
def test_shipped_files_equal_the_published_ones(name):
    assert (shipped.DIRECTORY / name).read_bytes() == (PUBLISHED / name).read_bytes()
    assert name in (shipped.DIRECTORY / "NOTICE.md").read_text("utf-8")


@pytest.mark.slow
def test_a_sample_of_the_lexicon_is_recomputed(mirror):
    expected = shipped.read_lexicon().query("occurrences < 3000").sample(60, random_state=5).sort_values("verb")
    counts = select_verbs(load_dataset("counts"), expected["verb"])
    table = compute_pom_table(counts, load_reference_vectors(), expected["threshold"].iloc[0])
    assert table["occurrences"].tolist() == expected["occurrences"].tolist()
    # Another processor's rounding may move a noun that lies on the edge of a cluster.
    assert np.isclose(table["pom"], expected["pom"], rtol=1e-5, equal_nan=True).mean() >= 0.95


@pytest.mark.parametrize(
    ("poms", "bands", "expected"),
    [
        ([0.5, 2, 4], ["low", "middle", "high"], (1, 3)),
        ([2, 4, 6, 9], ["low", "middle", "low", "high"], (4, 6)),
        ([0.1, 0.2, 0.3], ["low", "middle", "high"], (0.2, 0.3)),
        ([5, 7], ["low", "low"], (7, 7)),
        ([], [], (1, 3)),
    ],
)
def test_cutoffs_move_no_further_than_they_must(poms, bands, expected):
    assert fit_cutoffs(make_shared_verbs(poms, bands)) == pytest.approx(expected, abs=1e-3)


@given(st.dictionaries(st.integers(1, 5000), st.sampled_from(BANDS)))
def test_fitted_cutoffs_give_each_band_its_reference_size(verbs):
    poms = [hundredths / 100 for hundredths in verbs]
    fitted = fit_cutoffs(make_shared_verbs(poms, list(verbs.values())))
    assert sorted(assign_band(value, fitted) for value in poms) == sorted(verbs.values())


def test_a_small_corpus_gets_fitted_cutoffs_unless_they_are_specified(monkeypatch, sample_vectors):
    """The lexicon has these verbs low. In the sample corpus they have few contexts, and so a POM above 1."""
    verbs = ["Keeps", "took"]
    options = {"corpus": SAMPLE / "corpus", "vectors": sample_vectors}
    unbanded = mp.pom(verbs, **options)
    assert unbanded[["status", "band"]].fillna("none").to_numpy().tolist() == [["small corpus", "none"]] * 2
    monkeypatch.setattr(cutoffs, "MIN_SHARED_VERB_COUNT", 5)
    fitted, fixed = mp.pom(verbs, **options), mp.pom(verbs, **options, cutoffs=(1, 3))
    assert fitted["pom"].tolist() == fixed["pom"].tolist()
    assert (fixed["pom"] > 1).all()
    assert fitted["band"].tolist() == ["low", "low"]
    assert "low" not in set(fixed["band"])


@pytest.mark.slow
def test_vectors_can_come_from_the_corpus_or_from_its_counts():
    contexts = mp.verb_contexts(SAMPLE / "corpus")
    for corpus, parsed_corpus in [(SAMPLE / "corpus", SAMPLE / "corpus"), (contexts, None)]:
        expected = mp.pom("see", counts=contexts, vectors=train_vectors(contexts, parsed_corpus))
        pd.testing.assert_frame_equal(mp.pom("see", corpus=corpus, vectors="corpus"), expected)


def test_separating_arguments(load_notebook):
    joined = pd.DataFrame(
        [("eat", "cat", "fish", 2), ("eat", "", "fish", 1)], columns=["verb", "subject", "object", "count"]
    )
    actual = load_notebook("14_running_text").separate_arguments(joined)
    assert actual.to_numpy().tolist() == [["eat", "", "fish", 3], ["eat", "cat", "", 2]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cutoffs": (3, 1)}, r"`cutoffs` must be .* got \(3, 1\)"),
        ({"thresholds": []}, r"`thresholds` must be .* got \[\]"),
        ({"corpus": "a", "counts": "b"}, "`corpus` and `counts` are mutually exclusive"),
    ],
)
def test_invalid_options_are_rejected_before_any_file_is_read(options, message):
    with pytest.raises(mp.InputError, match=message):
        mp.pom("see", **options)


def test_a_sparse_verb_gets_no_band_from_fitted_cutoffs(sample_vectors):
    """Three unlike objects give three equal clusters, and a POM of 0 that would pass for low."""
    counts = pd.DataFrame({"verb": "butcher", "subject": "", "object": ["pig", "money", "law"], "count": 1})
    actual = mp.pom("butcher", counts=counts, vectors=sample_vectors, thresholds=[0.3])
    assert actual.loc[0, ["pom", "status"]].tolist() == [0, "sparse"]
    assert actual["band"].isna().all()
    single_occurrence = mp.pom("butcher", counts=counts.head(1), vectors=sample_vectors)
    assert single_occurrence.loc[0, ["status", "band"]].fillna("none").tolist() == ["sparse", "none"]


def test_the_spellings_of_a_phrasal_verb_are_one():
    counts = pd.DataFrame({"verb": ["plough on", "plow on"], "subject": "", "object": "a", "count": [2, 1]})
    assert merge_spellings(counts)["verb"].tolist() == ["plough on"] * 2


def test_band_agreement_counts_each_shared_verb_once(monkeypatch):
    reference = pd.DataFrame({"verb": list("abcd"), "pom": 1.0, "band": ["low", "low", "low", "high"], "status": "ok"})
    table = pd.DataFrame({"verb": list("aabcdz"), "pom": [0.5, 0.5, 2, 2, 4, 9], "band": "", "status": "ok"})
    assert compute_band_agreement(table, reference) is None
    monkeypatch.setattr(cutoffs, "MIN_SHARED_VERB_COUNT", 4)
    assert compute_band_agreement(table, reference, use_paper_cutoffs=True) == (4, 2 / 4, 3 / 4)
    # Fitted on any three verbs, the cut-offs are just above 2 and at 3, which gives the fourth its reference band.
    assert compute_band_agreement(table, reference) == (4, 1, 3 / 4)


def test_statuses_are_counted_in_descending_order():
    assert format_status_counts(pd.DataFrame({"status": ["sparse", *["ok"] * 1200]})) == "1,200 ok, 1 sparse"
