"""A loaded model with its tokenizer, and the batching and tensor operations that all scoring methods share."""

import gc
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

import torch

from metaphoricity.models.checkpoints import PRECISIONS, Checkpoint, Kind
from metaphoricity.models.loading import get_window_size, load_model_and_tokenizer
from metaphoricity.models.onednn import convert_to_mixed_precision, convert_to_onednn, has_bfloat16, is_onednn_faster
from metaphoricity.utils.errors import InputError, check_choice

if TYPE_CHECKING:
    from transformers.utils import ModelOutput

# The fast path has padded batches, a shared prefix, and a last layer and output head that run only at the queried
# positions. The tests compare it with a plain forward pass for these model types. Any other type gets the plain pass.
FAST_PATH_MODEL_TYPES = {
    *("bert", "distilbert", "electra", "roberta", "xlm-roberta"),
    *("gpt2", "gpt_neox", "llama", "mistral", "qwen2", "qwen3"),
}
# The modules of a layer whose output at one position does not affect the layer's output at any other.
_POSITIONWISE_MODULES = r"(mlp|ffn|(attention\.)?output\.dense|intermediate|attention\.(out_lin|q_lin|self\.query))"
_MAX_WORKER_COUNT = 8


class Runtime(NamedTuple):
    """The device and dtype that a model actually runs with. Both affect its output, so cache keys include them."""

    device: str
    dtype: str


BOUNDARY = -1  # a query's target that stands for any boundary token


class Query(NamedTuple):
    """A request for the log-probability of `target` in the distribution that the model outputs at a position."""

    row: int
    position: int
    target: int  # a token id, or BOUNDARY


def resolve_device(device: str) -> torch.device:
    """Return the named device, or for "auto" a GPU if there is one. Raise `InputError` if it is unavailable."""
    if device == "auto":
        if torch.cuda.is_available():
            return torch.device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    try:
        torch.empty(0, device=device)
    except (RuntimeError, AssertionError) as error:
        raise InputError(f"device={device!r} is not available. Choose from: auto, cpu, cuda, mps.") from error
    return torch.device(device)


def resolve_runtime(model_type: str, device: str, precision: str = "float32") -> Runtime:
    """Resolve `device` and `precision`. bfloat16 needs the fast path and hardware support, or float32 is used."""
    check_choice("precision", precision, PRECISIONS)
    torch_device = resolve_device(device)
    use_bfloat16 = precision == "bfloat16" and model_type in FAST_PATH_MODEL_TYPES and has_bfloat16(torch_device)
    return Runtime(str(torch_device), "bfloat16" if use_bfloat16 else "float32")


class Network:
    """A model prepared for inference with one runtime. Several threads can run batches on it at once."""

    def __init__(self, checkpoint: Checkpoint, kind: Kind, runtime: Runtime) -> None:
        self.device = torch.device(runtime.device)
        self.has_fast_path = checkpoint.model_type in FAST_PATH_MODEL_TYPES
        self.uses_bfloat16 = runtime.dtype == "bfloat16"
        self.tokens_per_batch = 512 if self.device.type == "cpu" else 16384
        self._batch = threading.local()  # the `shape` and the queried `indices` of each thread's current batch

        model, self.tokenizer = load_model_and_tokenizer(checkpoint, kind, "auto" if self.uses_bfloat16 else "float32")
        if self.uses_bfloat16:
            convert_to_mixed_precision(model)
        self.model = model.to(self.device)
        self.window_size = get_window_size(model, self.tokenizer)
        if is_onednn_faster(self.device, runtime.dtype):
            convert_to_onednn(model)
        if self.has_fast_path:
            self._install_fast_path(kind)

    def map_in_batches[Result](
        self, process_batch: Callable[[list[int]], Sequence[Result]], lengths: Sequence[int]
    ) -> list[Result]:
        """Return a result for each row, in order, given the rows' `lengths` in tokens.

        `process_batch` takes the indices of rows of similar length and returns a result for each.
        """
        if not self.has_fast_path:
            return [result for index in range(len(lengths)) for result in process_batch([index])]
        batches = _group_by_length(lengths, self.tokens_per_batch)
        # By default torch sends every batch shape to oneDNN, whose kernel cache would then grow with the input.
        was_enabled, torch.backends.mkldnn.enabled = torch.backends.mkldnn.enabled, False
        try:
            batch_results = map_batches_in_threads(process_batch, batches, self.device)
        finally:
            torch.backends.mkldnn.enabled = was_enabled
        results = dict(zip(chain(*batches), chain(*batch_results), strict=True))
        return [results[index] for index in range(len(lengths))]

    def pad_rows(self, rows: Sequence[Sequence[int]]) -> dict[str, torch.Tensor]:
        """Return `input_ids` and `attention_mask` for rows of token ids, padded on the right."""
        width, pad_id = max(map(len, rows)), self.tokenizer.pad_token_id or 0
        return {
            "input_ids": self.to_tensor([[*row] + [pad_id] * (width - len(row)) for row in rows]),
            "attention_mask": self.to_tensor([[1] * len(row) + [0] * (width - len(row)) for row in rows]),
        }

    def to_tensor(self, values: Sequence[int] | Sequence[Sequence[int]]) -> torch.Tensor:
        return torch.tensor(values, dtype=torch.long, device=self.device)

    def forward(
        self,
        inputs: Mapping[str, torch.Tensor],
        positions: Sequence[tuple[int, int]],
        with_head: bool = False,
        **options: bool,
    ) -> ModelOutput:
        """Run the model. The last layer's output is valid only at the (row, position) pairs in `positions`."""
        self._batch.shape = inputs["input_ids"].shape
        self._batch.indices = tuple(self.to_tensor(positions or [(0, 0)]).T)
        module = self.model if with_head else self.model.base_model
        with torch.inference_mode(), torch.autocast(self.device.type, torch.bfloat16, self.uses_bfloat16):
            return module(**inputs, **options)

    def compute_logps(
        self,
        inputs: Mapping[str, torch.Tensor],
        queries: Sequence[Query],
        boundary_ids: Collection[int] = (),
    ) -> list[float]:
        """Return each query's log-probability. For `BOUNDARY`, it is that of any of `boundary_ids`."""
        if not queries:
            return []
        positions = list(dict.fromkeys((query.row, query.position) for query in queries))
        logits = self.forward(inputs, positions, with_head=True).logits
        logits = logits[0] if self.has_fast_path else logits[self._batch.indices]
        log_normalizers = logits.logsumexp(1)

        if boundary_ids:  # `BOUNDARY` indexes this last column
            boundary_logits = logits[:, self.to_tensor(list(boundary_ids))].logsumexp(1, keepdim=True)
            logits = torch.cat([logits, boundary_logits], dim=1)

        logit_rows = {position: index for index, position in enumerate(positions)}
        rows = self.to_tensor([logit_rows[query.row, query.position] for query in queries])
        columns = self.to_tensor([query.target for query in queries])
        return (logits[rows, columns] - log_normalizers[rows]).tolist()

    def _install_fast_path(self, kind: Kind) -> None:
        from transformers.activations import NewGELUActivation

        last_layer_pattern = rf".*\.{self.model.config.num_hidden_layers - 1}\.{_POSITIONWISE_MODULES}"
        for name, module in list(self.model.named_modules()):
            if isinstance(module, NewGELUActivation):  # the same function, in one kernel instead of seven
                self.model.set_submodule(name, torch.nn.GELU("tanh"))
            elif re.fullmatch(last_layer_pattern, f".{name}"):
                module.register_forward_pre_hook(self._gather_positions)
                module.register_forward_hook(self._scatter_positions)
        if kind != "encoder":
            self.model.get_output_embeddings().register_forward_pre_hook(self._gather_positions)

    def _gather_positions(self, _module: torch.nn.Module, inputs: tuple[torch.Tensor]) -> torch.Tensor:
        return inputs[0][self._batch.indices][None]

    def _scatter_positions(self, _module: torch.nn.Module, _inputs: object, output: torch.Tensor) -> torch.Tensor:
        return output.new_zeros(*self._batch.shape, output.shape[-1]).index_put_(self._batch.indices, output[0])


_loaded_networks: dict[tuple[Checkpoint, Kind, Runtime], Network] = {}


def load_network(checkpoint: Checkpoint, kind: Kind, runtime: Runtime) -> Network:
    """Return the memoized network. The previous one is freed first, so only one is in memory at a time."""
    key = checkpoint, kind, runtime
    if key not in _loaded_networks:
        if _loaded_networks:
            _loaded_networks.clear()
            gc.collect()  # its hooks form reference cycles
        _loaded_networks[key] = Network(*key)
    return _loaded_networks[key]


def map_batches_in_threads[Batch, Result](
    process_batch: Callable[[Batch], Result], batches: Sequence[Batch], device: torch.device
) -> list[Result]:
    """Return each batch's result, in order. On a CPU, one batch per core is faster than torch's own parallelism."""
    thread_count = torch.get_num_threads()
    worker_count = max(1, min(thread_count, len(batches), _MAX_WORKER_COUNT)) if device.type == "cpu" else 1
    try:
        pool = _get_thread_pool(worker_count, thread_count // worker_count, os.getpid())
        return list(pool.map(process_batch, batches))
    finally:
        torch.set_num_threads(thread_count)


def _group_by_length(lengths: Sequence[int], tokens_per_batch: int) -> list[list[int]]:
    """Return batches of row indices, longest rows first."""
    pending = deque(sorted(range(len(lengths)), key=lambda index: -lengths[index]))
    batches = []
    while pending:
        batch_size = min(len(pending), max(1, tokens_per_batch // lengths[pending[0]]))
        batches.append([pending.popleft() for _ in range(batch_size)])
    return batches


@cache
def _get_thread_pool(worker_count: int, threads_per_worker: int, process_id: int) -> ThreadPoolExecutor:
    """Return a reused pool, because each new thread allocates a heap that is never released.

    `process_id` gives a forked process, which inherits no threads, a new pool.
    """
    return ThreadPoolExecutor(worker_count, initializer=_set_thread_count, initargs=(threads_per_worker,))


def _set_thread_count(thread_count: int) -> None:
    torch.get_num_threads()  # a thread's first torch call resets its count to the process's, so that call comes first
    torch.set_num_threads(thread_count)
