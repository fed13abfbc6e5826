import shutil

import numpy as np
import pandas as pd
import plain
import pytest
import torch
import transformers as hf

import metaphoricity as mp
from metaphoricity.choice.coherence import build_coherence_graph
from metaphoricity.choice.probability import select_prefix_scores
from metaphoricity.models import checkpoints, network
from metaphoricity.models.embeddings import compute_span_cosines
from metaphoricity.models.tokenization import MarkedText

pytestmark = pytest.mark.slow

ROWS = [
    ("Some read and some do not. All summer she", "devoured", "read", "books, and read well."),
    ("We", "grasp", "understand", "it."),
    ("It was a long, cold and very dull night, so he", "misinterpreted", "twisted", "my words."),
]
MASKED = ["bert", "distilbert", "electra", "roberta", "xlm-roberta", "fnet", "funnel", "convbert"]
CAUSAL = ["gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3", "bloom", "mamba", "bamba", "jamba"]
LOGPS = ["logp_metaphorical", "logp_literal"]


def load_reference(auto_class, model):
    """Return a model and its tokenizer, loaded by transformers alone."""
    return auto_class.from_pretrained(model).eval(), hf.AutoTokenizer.from_pretrained(model)


@pytest.fixture
def clear_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path / "data"))
    return lambda: shutil.rmtree(tmp_path / "data", ignore_errors=True)


def test_cloze_matches_the_reference_alone_and_in_any_batch(mirror, make_items, clear_cache):
    file = mirror.parent / "cases" / "cloze_reference.tsv"
    if not file.exists():
        pytest.skip("the minicons reference values are not beside the mirror")
    reference = pd.read_csv(file, sep="\t")
    first, second = reference[::2], reference[1::2]
    rows = list(zip(first["before"], first["candidate"], second["candidate"], first["after"], strict=True))
    for batches in ([[row] for row in rows], [[*rows, ("Rain. " * 60, "fell", "came", "")]]):
        clear_cache()
        scored = pd.concat(mp.predict(make_items(*batch), "cloze") for batch in batches)[: len(rows)]
        np.testing.assert_allclose(scored[LOGPS].to_numpy().ravel(), reference["logp"], atol=1e-3)
        assert scored.filter(like="pieces").to_numpy().ravel().tolist() == reference["pieces"].tolist()


@pytest.mark.parametrize("model_type", MASKED)
def test_cloze_in_a_batch_equals_one_plain_pass_per_token(tiny_model_paths, model_type, make_items):
    reference = load_reference(hf.AutoModelForMaskedLM, tiny_model_paths[model_type])
    expected = [
        [plain.compute_masked_logp(*reference, before, word, f" {after}") for word in words]
        for before, *words, after in ROWS
    ]
    scored = mp.predict(make_items(*ROWS), "cloze", model=tiny_model_paths[model_type])
    np.testing.assert_allclose(scored[LOGPS], expected, atol=1e-3)
    assert scored["pieces_metaphorical"][0] == 2
    assert set(scored["notes"]) == {""}
    means = mp.predict(make_items(*ROWS), "cloze", model=tiny_model_paths[model_type], reduce="mean")
    assert means["logp_metaphorical"][0] == pytest.approx(expected[0][0] / 2, abs=1e-3)


def test_cloze_masks_the_differing_words_or_the_whole_expression(tiny_model_paths, make_items):
    items = make_items(("We", "grasp the point", "get the point", "now."), ("We", "grasp", "get", "the point now."))
    scores = mp.predict(items, "cloze", model=tiny_model_paths["bert"])["score"]
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
    model, tokenizer = load_reference(hf.AutoModelForMaskedLM, tiny_model_paths["bert"])
    logps = model(**tokenizer("We [MASK] [MASK] [MASK] now.", return_tensors="pt")).logits[0].log_softmax(1)
    expected = logps[[2, 3, 4], tokenizer.convert_tokens_to_ids(["grasp", "the", "point"])].sum().item()
    scored = mp.predict(items, "cloze", model=tiny_model_paths["bert"], mask="expression")
    assert scored["logp_metaphorical"][0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("model_type", CAUSAL)
def test_causal_in_a_batch_equals_one_plain_pass(tiny_model_paths, model_type, make_items):
    reference = load_reference(hf.AutoModelForCausalLM, tiny_model_paths[model_type])
    prefix, both = (
        mp.predict(make_items(*ROWS), "causal", model=tiny_model_paths[model_type], sides=sides)
        for sides in ("prefix", "both")
    )
    for scored, tail in ((prefix, ""), (both, " {}")):
        expected = [
            [plain.compute_causal_logp(*reference, before, word + tail.format(after)) for word in words]
            for before, *words, after in ROWS
        ]
        np.testing.assert_allclose(scored[LOGPS], expected, atol=1e-3)
    np.testing.assert_allclose(select_prefix_scores(both)["score"], prefix["score"], atol=1e-3)
    assert prefix["score_after"].isna().all()


def test_every_fast_path_model_type_is_compared_with_a_plain_pass():
    assert {*MASKED, *CAUSAL} > network.FAST_PATH_MODEL_TYPES


def test_a_slot_at_the_start_is_tokenized_alike_by_cloze_and_causal(tiny_model_paths, make_items):
    items = make_items(("", "grasp", "get", "it."), ("", "Grasp", "Get", "it."))
    scored = mp.predict(items, "cloze", model=tiny_model_paths["roberta"])
    assert scored["pieces_metaphorical"].tolist() == [1, 2]  # _grasp; Gr + asp


def test_coherence_is_the_mean_cosine_with_verb_and_argument(tiny_model_paths, make_items):
    items = make_items(("Books, books. She", "devoured", "read", "the novel at night."))
    model, tokenizer = load_reference(hf.AutoModel, tiny_model_paths["bert"])
    # [CLS] books , books . she dev ##oured the novel [SEP]
    states = model(**tokenizer("Books, books. She devoured the novel", return_tensors="pt")).last_hidden_state[0]
    targets = torch.stack([states[6:8].mean(0), states[9]])
    expected = torch.cosine_similarity(states[[1, 3, 5], None], targets[None], dim=2).mean().item()
    scored = mp.predict(items, "coherence", model=tiny_model_paths["bert"])
    assert scored["weight_metaphorical"][0] == pytest.approx(expected, abs=1e-5)
    graph = build_coherence_graph(items, tiny_model_paths["bert"])
    assert graph["word"].unique().tolist() == ["devoured", "novel", "read"]
    others = [
        mp.predict(items, "coherence", model=tiny_model_paths["bert"], **option)
        for option in ({"layer": 1}, {"pooling": "first"})
    ]
    assert all(abs(other["weight_metaphorical"][0] - expected) > 1e-4 for other in others)


@pytest.mark.parametrize(
    ("predictor", "model_type"), [("cloze", "bert"), ("cloze", "roberta"), ("causal", "gpt2"), ("coherence", "bert")]
)
def test_a_text_longer_than_the_window_is_truncated_far_from_the_slot(
    tiny_model_paths, make_items, predictor, model_type
):
    near, after = "It rained all day. " * 20, "the point. " + "It was late. " * 30
    options = {"sides": "both"} if predictor == "causal" else {}
    items = make_items(
        *[
            (far + near + last, "devoured", "read", after)
            for far, last in [("Dogs bark. ", "We"), ("No. ", "We"), ("No. ", "They")]
        ]
    )
    scores, notes = mp.predict(items, predictor, model=tiny_model_paths[model_type], **options)[
        ["score", "notes"]
    ].T.to_numpy()
    assert set(notes) == {"the text was cut to fit the model"}
    assert scores[0] == pytest.approx(scores[1], abs=1e-5)
    assert abs(scores[1] - scores[2]) > 1e-5


@pytest.mark.parametrize(
    ("predictor", "row"), [("coherence", ("", "Grasp it", "Get it", "")), ("cloze", ("We", "ᚠᚡᚢ", "get", "it"))]
)
def test_no_evidence_gives_no_choice(tiny_model_paths, make_items, predictor, row):
    assert mp.predict(make_items(row), predictor, model=tiny_model_paths["bert"])["choice"].isna().all()


@pytest.mark.parametrize("model", ["bert", "roberta", "gpt2", "distilbert/distilbert-base-uncased"])
def test_cosines_equal_a_plain_pass_although_the_last_layer_skips_other_positions(tiny_model_paths, model, clear_cache):
    name = tiny_model_paths.get(model, model)
    texts = [MarkedText(f"{'So ' * n}we sidestepped it", ((0, 2), (3 * n + 3, 3 * n + 14))) for n in range(0, 50, 7)]
    plain_model, tokenizer = load_reference(hf.AutoModel, name)
    thread_count = torch.get_num_threads()
    checkpoint = checkpoints.find_checkpoint(name)
    loaded = network.load_network(checkpoint, "encoder", network.resolve_runtime(checkpoint.model_type, "auto"))
    loaded.tokens_per_batch = 100  # several batches, in parallel thread_count
    assert any(module._forward_pre_hooks for module in loaded.model.modules())
    for (text, spans), cosines in zip(texts, compute_span_cosines([(text, 1) for text in texts], name), strict=True):
        encoding = tokenizer(text, return_tensors="pt")
        states = plain_model(**encoding).last_hidden_state[0]
        first, second = (
            states[encoding.char_to_token(a) : encoding.char_to_token(b - 1) + 1].mean(0) for a, b in spans
        )
        assert cosines.item() == pytest.approx(torch.cosine_similarity(first, second, 0).item(), abs=1e-5)
    assert torch.get_num_threads() == thread_count
