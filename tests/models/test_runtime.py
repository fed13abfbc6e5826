import json

import pandas as pd
import pytest
import torch

import metaphoricity as mp
from metaphoricity.models import network, onednn
from metaphoricity.models.causal import compute_causal_logps
from metaphoricity.models.embeddings import compute_span_cosines
from metaphoricity.models.masked import compute_masked_logps
from metaphoricity.models.tagger import resolve_tagger_runtime
from metaphoricity.models.tokenization import MarkedText

pytestmark = pytest.mark.slow

TEXT = MarkedText("We grasp it", ((3, 8), (8, 11)))


@pytest.fixture(autouse=True)
def empty_caches(tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path))
    monkeypatch.setattr(network, "_loaded_networks", {})


def can_emulate_bfloat16_with_onednn():
    if not onednn.has_onednn():
        return False
    try:
        onednn.convert_to_onednn(torch.nn.Linear(2, 2).bfloat16())
    except RuntimeError:
        return False
    return True


def test_an_unknown_device_is_rejected():
    with pytest.raises(mp.InputError, match="device='gpu' is not available"):
        network.resolve_device("gpu")


@pytest.mark.parametrize("predictor", ["cloze", "causal"])
def test_an_unknown_precision_is_rejected(tiny_model_paths, make_items, predictor):
    model = tiny_model_paths["bert" if predictor == "cloze" else "gpt2"]
    with pytest.raises(mp.InputError, match="precision"):
        mp.predict(make_items(("We", "grasp", "get", "it.")), predictor, model=model, precision="half")


def test_auto_selects_an_available_gpu(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (network.resolve_device("auto").type, network.resolve_device("cpu").type) == ("cuda", "cpu")


@pytest.mark.parametrize(("has_bfloat16", "expected_dtype"), [(True, "bfloat16"), (False, "float32")])
def test_bfloat16_needs_hardware_support_and_the_fast_path(monkeypatch, has_bfloat16, expected_dtype):
    monkeypatch.setattr(network, "has_bfloat16", lambda device: has_bfloat16)
    assert json.dumps(resolve_tagger_runtime("cpu")) == f'["cpu", "{expected_dtype}"]'
    assert network.resolve_runtime("gpt2", "cpu", "bfloat16").dtype == expected_dtype
    assert network.resolve_runtime("mamba", "cpu", "bfloat16").dtype == "float32"


@pytest.mark.parametrize(
    ("score_text", "model_type", "expected_count"),
    [
        (lambda model: compute_masked_logps([[TEXT]], model, precision="bfloat16"), "bert", 3),
        (lambda model: compute_causal_logps([[TEXT]], model, precision="bfloat16"), "gpt2", 3),
        (lambda model: compute_span_cosines([(TEXT, 1)], model), "bert", 2),  # always float32
    ],
    ids=["masked", "causal", "embeddings"],
)
def test_machines_with_different_runtimes_share_no_cache_entry(
    tiny_model_paths, monkeypatch, score_text, model_type, expected_count
):
    runtimes, load_network = [], network.load_network

    def load_on_cpu(checkpoint, kind, runtime):
        runtimes.append(runtime)
        return load_network(checkpoint, kind, network.Runtime("cpu", "float32"))

    monkeypatch.setattr(network, "load_network", load_on_cpu)
    for device, has_bfloat16 in [("cpu", False), ("cpu", True), ("cuda", True)] * 2:
        monkeypatch.setattr(network, "resolve_device", lambda _, device=device: torch.device(device))
        monkeypatch.setattr(network, "has_bfloat16", lambda _, has_bfloat16=has_bfloat16: has_bfloat16)
        score_text(tiny_model_paths[model_type])
    assert len(runtimes) == len(set(runtimes)) == expected_count


@pytest.mark.parametrize("use_onednn", [True, False], ids=["oneDNN", "torch"])
@pytest.mark.parametrize("model_type", sorted(network.FAST_PATH_MODEL_TYPES))
def test_bfloat16_is_close_to_float32(tiny_model_paths, monkeypatch, model_type, use_onednn):
    """bfloat16 is forced, so a processor without it emulates it. The path without oneDNN is the one for a GPU."""
    if use_onednn and not can_emulate_bfloat16_with_onednn():
        pytest.skip("oneDNN cannot run bfloat16 on this processor")
    monkeypatch.setattr(network, "has_bfloat16", lambda device: True)
    monkeypatch.setattr(onednn, "has_onednn", lambda: use_onednn)
    items = pd.DataFrame({"text": ["So the children [devoured / read] every book.", "We [poured / invested] it all."]})
    predictor = "cloze" if model_type.endswith(("bert", "berta", "electra")) else "causal"
    expected, actual = (
        mp.predict(items, predictor, model=tiny_model_paths[model_type], device="cpu", precision=precision)
        .filter(like="logp")
        .to_numpy()
        for precision in ("float32", "bfloat16")
    )
    assert actual == pytest.approx(expected, rel=0.02)
    assert (actual != expected).any()
