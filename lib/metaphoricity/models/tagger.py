"""The metaphor tagger: RoBERTa with low-rank adapters (LoRA), and a small head that classifies each word."""

import functools
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import safetensors.torch
import torch

from metaphoricity.models.loading import load_model_and_tokenizer
from metaphoricity.models.network import Runtime, map_batches_in_threads, resolve_runtime
from metaphoricity.models.onednn import convert_to_onednn, is_onednn_faster
from metaphoricity.models.packing import Batch, make_windows, pack_batches
from metaphoricity.utils.filesystem import write_atomically

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

LORA_ALPHA = 32
_HEAD_WIDTH = 256
_MASKED_ATTENTION_BIAS = -1e4


class TaggerConfig(NamedTuple):
    encoder: str  # name@revision
    layers: int  # the number of encoder layers to keep
    first_adapted: int  # the index of the first layer with adapters
    rank: int


class TaggerOutput(NamedTuple):
    word_indices: torch.Tensor
    logits: torch.Tensor
    vectors: torch.Tensor  # each word's static embedding, middle-layer state and last-layer state, concatenated


class Tagger(torch.nn.Module):
    """A word classifier. `encoder` has peft's adapters in training, and their merged weights after `load`."""

    def __init__(
        self, design: TaggerConfig, encoder: torch.nn.Module, tokenizer: PreTrainedTokenizerBase, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.design = design
        self.encoder = encoder
        self.tokenizer = tokenizer
        self.vector_size = 3 * encoder.config.hidden_size
        self.head = torch.nn.Sequential(
            torch.nn.Dropout(2 * dropout),
            torch.nn.Linear(self.vector_size, _HEAD_WIDTH),
            torch.nn.GELU(),
            torch.nn.Linear(_HEAD_WIDTH, 1),
        )

    def get_trainable_parameters(self) -> dict[str, torch.Tensor]:
        return {name: parameter for name, parameter in self.named_parameters() if parameter.requires_grad}

    def save(self, file: Path) -> None:
        """Write the adapters and the head of a tagger in training, in float16."""
        tensors = {name: parameter.detach().half() for name, parameter in self.get_trainable_parameters().items()}
        with write_atomically(file) as temporary_path:
            temporary_path.write_bytes(safetensors.torch.save(tensors, {"design": json.dumps(self.design._asdict())}))

    @classmethod
    def load(cls, file: Path) -> Tagger:
        """Load a file that `save` wrote, for inference in float32."""
        with safetensors.safe_open(file, "pt") as saved:
            design = TaggerConfig(**json.loads(saved.metadata()["design"]))
        tensors = {name: tensor.float() for name, tensor in safetensors.torch.load_file(file).items()}
        tagger = cls(design, *load_encoder(design))
        tagger.head.load_state_dict({name: tensors[f"head.{name}"] for name in tagger.head.state_dict()})
        _merge_adapters(tagger.encoder, tensors, LORA_ALPHA / design.rank)
        return tagger

    def forward(self, batch: Batch) -> TaggerOutput:
        embeddings = self.encoder.embeddings.word_embeddings
        ids, positions, windows, words = (torch.from_numpy(array).to(embeddings.weight.device) for array in batch)
        is_other_window = windows[:, None, :, None] != windows[:, None, None, :]
        states = self.encoder(
            input_ids=ids,
            position_ids=positions + embeddings.padding_idx + 1,
            attention_mask=is_other_window.to(embeddings.weight.dtype) * _MASKED_ATTENTION_BIAS,
            output_hidden_states=True,
        ).hidden_states
        static_states = torch.nn.functional.layer_norm(embeddings(ids), [embeddings.embedding_dim])
        is_labelled = words >= 0
        token_vectors = torch.cat([static_states, states[len(states) // 2], states[-1]], dim=-1)[is_labelled].float()

        word_indices, token_rows, token_counts = words[is_labelled].unique(return_inverse=True, return_counts=True)
        sums = token_vectors.new_zeros(len(word_indices), self.vector_size).index_add(0, token_rows, token_vectors)
        word_vectors = sums / token_counts[:, None]
        return TaggerOutput(word_indices, self.head(word_vectors)[:, 0], word_vectors)


def load_encoder(design: TaggerConfig, dropout: float = 0.0) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Return the first `design.layers` layers of the pretrained encoder, frozen, and its tokenizer."""
    return load_model_and_tokenizer(
        design.encoder,
        "encoder",
        num_hidden_layers=design.layers,
        add_pooling_layer=False,
        attn_implementation="eager",  # on a CPU, the fused kernel's backward pass is several times slower
        hidden_dropout_prob=dropout,
        attention_probs_dropout_prob=0.0,
    )


def resolve_tagger_runtime(device: str) -> Runtime:
    """Return the device and dtype that the tagger runs with, for a cache key and for `run_tagger`."""
    return resolve_runtime("roberta", device, "bfloat16")


def run_tagger(
    sentences: Sequence[Sequence[str]], file: Path, device: str | Runtime = "auto", projection: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the log-odds of being a metaphor, and the vector, of each word of `sentences`.

    `device` is a name or a result of `resolve_tagger_runtime`. If `projection` is given, each vector is replaced by
    its dot product with `projection`, which needs far less memory.
    """
    runtime = resolve_tagger_runtime(device) if isinstance(device, str) else device
    torch_device = torch.device(runtime.device)
    tagger = _load_for_inference(file, file.stat().st_mtime_ns, runtime)
    windows = sorted(make_windows(tagger.tokenizer, sentences), key=lambda window: -len(window.ids))
    word_count = sum(map(len, sentences))
    logits = np.full(word_count, np.nan)
    vectors = np.empty((word_count, tagger.vector_size), np.float32) if projection is None else np.empty(word_count)

    def tag_batch(batch: Batch) -> None:
        with torch.inference_mode():
            word_indices, batch_logits, batch_vectors = (tensor.cpu().numpy() for tensor in tagger(batch))
        logits[word_indices] = batch_logits
        vectors[word_indices] = batch_vectors if projection is None else (batch_vectors * projection).sum(axis=1)

    rows_per_batch = 4 if torch_device.type == "cpu" else 128
    map_batches_in_threads(tag_batch, pack_batches(windows, rows_per_batch), torch_device)
    return logits, vectors


@functools.lru_cache(maxsize=1)
def _load_for_inference(file: Path, mtime_ns: int, runtime: Runtime) -> Tagger:
    """Load and memoize a tagger. `mtime_ns` only invalidates the memoized result."""
    tagger = Tagger.load(file).eval()
    if runtime.dtype == "bfloat16":
        tagger.encoder.bfloat16()
    if is_onednn_faster(torch.device(runtime.device), runtime.dtype):
        convert_to_onednn(tagger)
    return tagger.to(runtime.device)


def _merge_adapters(encoder: torch.nn.Module, tensors: Mapping[str, torch.Tensor], scale: float) -> None:
    """Add `scale * B @ A` to each adapted weight. `tensors` has the adapters under the names that peft gives them."""
    for name, down_projection in tensors.items():
        module_name, is_adapter, _ = name.removeprefix("encoder.model.").partition(".lora_A.")
        if is_adapter:
            up_projection = tensors[name.replace(".lora_A.", ".lora_B.")]
            encoder.get_submodule(module_name).weight.data += (up_projection @ down_projection) * scale
