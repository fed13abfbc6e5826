import subprocess
import sys

import numpy as np
import pytest
import torch

from metaphoricity.models.network import Runtime
from metaphoricity.models.packing import make_windows, pack_batches
from metaphoricity.models.tagger import TaggerConfig, run_tagger
from metaphoricity.models.tagger_training import build_trainable_tagger

pytestmark = pytest.mark.slow

SENTENCES = [["Grief", "gnawed", "at", "her", "."], ["Prices", "rose"]]


@pytest.fixture
def saved_tagger(tiny_model_paths, tmp_path):
    """The file of a tagger with random adapters, and the logits that peft computes with them."""
    torch.manual_seed(0)
    tagger = build_trainable_tagger(TaggerConfig(tiny_model_paths["roberta"], layers=2, first_adapted=1, rank=4)).eval()
    with torch.no_grad():
        for parameter in tagger.get_trainable_parameters().values():
            parameter.copy_((0.1 * torch.randn_like(parameter)).half())
        [batch] = pack_batches(make_windows(tagger.tokenizer, SENTENCES), 1)
        logits = tagger(batch).logits.numpy()
    tagger.save(tmp_path / "tagger.safetensors")
    return tmp_path / "tagger.safetensors", logits


def test_merged_adapters_give_the_logits_of_peft(saved_tagger):
    file, expected = saved_tagger
    np.testing.assert_allclose(run_tagger(SENTENCES, file, Runtime("cpu", "float32"))[0], expected, atol=1e-5)


def test_the_runtime_sets_the_dtype(saved_tagger, monkeypatch):
    monkeypatch.setattr("metaphoricity.models.onednn.has_onednn", lambda: False)  # torch emulates bfloat16 on any CPU
    file, expected = saved_tagger
    actual, _ = run_tagger(SENTENCES, file, Runtime("cpu", "bfloat16"))
    assert 1e-5 < np.abs(actual - expected).max() < 0.1


def test_importing_the_tagger_loads_neither_peft_nor_transformers():
    script = "import sys, metaphoricity.models.tagger; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"peft", "transformers"} & set(modules)
