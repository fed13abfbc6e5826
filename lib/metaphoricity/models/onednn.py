"""Faster matrix multiplication in linear layers, with oneDNN and with bfloat16.

torch multiplies with MKL, which does not use AVX-512 on AMD processors. oneDNN, which torch also bundles, does.
"""

from collections.abc import Callable
from functools import partial

import torch

_PRIVATE_OPERATORS = ("_linear_pointwise", "_reorder_linear_weight")
_ROW_MULTIPLE = 16  # oneDNN caches a kernel for each input shape, so padding the rows bounds the cache
_TYPICAL_ROW_COUNT = 512


def has_onednn() -> bool:
    """Return whether torch has the private oneDNN operators that this module calls."""
    return all(hasattr(torch.ops.mkldnn, name) for name in _PRIVATE_OPERATORS)


def is_onednn_faster(device: torch.device, dtype: str) -> bool:
    """Return whether to call `convert_to_onednn` on a model that runs on `device` in `dtype`."""
    if device.type != "cpu" or not has_onednn():
        return False
    if dtype == "bfloat16":
        return True
    is_intel = "intel" in torch.cpu.get_capabilities().get("cpu_name", "").lower()  # where MKL uses AVX-512 too
    return torch.backends.cpu.get_cpu_capability() == "AVX512" and not is_intel


def has_bfloat16(device: torch.device) -> bool:
    """Return whether `device` multiplies bfloat16 in hardware. Emulation is slower than float32."""
    if device.type == "cpu":
        return has_onednn() and torch.cpu.get_capabilities().get("avx512_bf16", False)
    return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)


def convert_to_mixed_precision(model: torch.nn.Module) -> None:
    """Cast the base model's linear layers to bfloat16 in place, for use under autocast.

    The residual stream, the normalization layers and the output head need float32.
    """
    for module in model.base_model.modules():
        if _is_linear_layer(module):
            module.bfloat16()
        else:
            for parameter in module.parameters(recurse=False):
                parameter.data = parameter.data.float()
    for child in model.children():
        if child is not model.base_model:
            child.float().forward = partial(_run_in_float32, child.forward)


def convert_to_onednn(model: torch.nn.Module) -> None:
    """Replace the `forward` of each linear layer with `apply_linear`, for inference only."""
    for module in model.modules():
        if _is_linear_layer(module):
            weight = module.weight if type(module) is torch.nn.Linear else module.weight.T
            if weight.dtype == torch.bfloat16:  # otherwise oneDNN reorders it on every call
                weight = torch.ops.mkldnn._reorder_linear_weight(weight.detach().contiguous(), _TYPICAL_ROW_COUNT)
                module.weight.data = module.weight.new_empty(0)
            module.forward = partial(apply_linear, weight=weight, bias=module.bias)


def apply_linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """Compute `torch.nn.functional.linear` with oneDNN, in the dtype of `weight`."""
    rows = inputs.reshape(-1, inputs.shape[-1]).to(weight.dtype)
    row_count = len(rows)
    if padding_count := -row_count % _ROW_MULTIPLE:
        rows = torch.cat([rows, rows.new_zeros(padding_count, rows.shape[1])])
    outputs = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return outputs[:row_count].view(*inputs.shape[:-1], weight.shape[0])


def _is_linear_layer(module: torch.nn.Module) -> bool:
    """Include GPT-2's `Conv1D`, which is a linear layer with a transposed weight."""
    from transformers.pytorch_utils import Conv1D

    return type(module) in (Conv1D, torch.nn.Linear)


def _run_in_float32(forward: Callable[[torch.Tensor], torch.Tensor], inputs: torch.Tensor) -> torch.Tensor:
    with torch.autocast(inputs.device.type, enabled=False):
        return forward(inputs.float())
