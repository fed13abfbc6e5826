from types import SimpleNamespace

import pytest
import torch
from transformers.pytorch_utils import Conv1D

from metaphoricity.models.masked import compute_masked_logps
from metaphoricity.models.onednn import convert_to_onednn, has_bfloat16, has_onednn, is_onednn_faster
from metaphoricity.models.tokenization import MarkedText

pytestmark = pytest.mark.slow

CPU = torch.device("cpu")
OPERATORS = ["_linear_pointwise", "_reorder_linear_weight"]
AMD = {"cpu_name": "AMD EPYC 9654", "avx512_bf16": True}


def mock_processor(monkeypatch, instruction_set, capabilities, operators=OPERATORS):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: instruction_set)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: capabilities)
    monkeypatch.setattr(torch.ops, "mkldnn", SimpleNamespace(**dict.fromkeys(operators)))


@pytest.mark.skipif(not has_onednn(), reason="this torch has no oneDNN")
@pytest.mark.parametrize("shape", [(0,), (1,), (16,), (1, 17), (3, 11), (2, 4, 6)])
def test_layers_match_torch_with_or_without_padded_rows(shape):
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Linear(24, 40), Conv1D(9, 40), torch.nn.Linear(9, 5, bias=False))
    torch.nn.init.normal_(model[1].bias)
    inputs = torch.randn(*shape, 48)[..., ::2]  # not contiguous
    with torch.inference_mode():
        expected = model(inputs)
        convert_to_onednn(model)
        with torch.profiler.profile() as profile:
            actual = model(inputs)
    torch.testing.assert_close(actual, expected)
    assert sum(event.name == "mkldnn::_linear_pointwise" for event in profile.events()) == 3


@pytest.mark.parametrize(
    ("instruction_set", "capabilities", "expected_onednn_in_float32", "expected_bfloat16"),
    [
        ("AVX512", AMD, True, True),
        ("AVX2", {"cpu_name": "AMD EPYC 7763", "avx512_bf16": False}, False, False),
        ("AVX512", {"cpu_name": "Intel Xeon Platinum 8480+", "avx512_bf16": True}, False, True),
        ("AVX512", {"cpu_name": "Intel Xeon Gold 6148", "avx512_bf16": False}, False, False),
        ("DEFAULT", {"architecture": "arm64", "neon": True, "bf16": True}, False, False),
    ],
)
def test_the_path_depends_on_the_processor(
    monkeypatch, instruction_set, capabilities, expected_onednn_in_float32, expected_bfloat16
):
    mock_processor(monkeypatch, instruction_set, capabilities)
    assert is_onednn_faster(CPU, "float32") == expected_onednn_in_float32
    assert has_bfloat16(CPU) == expected_bfloat16
    assert is_onednn_faster(CPU, "bfloat16")
    assert not is_onednn_faster(torch.device("cuda"), "bfloat16")


@pytest.mark.parametrize("missing_operator", OPERATORS)
def test_a_missing_private_operator_falls_back_to_float32(tiny_model_paths, monkeypatch, tmp_path, missing_operator):
    groups = [[MarkedText("We grasp it.", ((3, 8),))]]
    [([expected], _)] = compute_masked_logps(groups, tiny_model_paths["bert"], device="cpu")
    mock_processor(monkeypatch, "AVX512", AMD, set(OPERATORS) - {missing_operator})
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path))
    monkeypatch.setattr("metaphoricity.models.network._loaded_networks", {})
    [([actual], _)] = compute_masked_logps(groups, tiny_model_paths["bert"], device="cpu", precision="bfloat16")
    assert actual == pytest.approx(expected, abs=1e-4)
