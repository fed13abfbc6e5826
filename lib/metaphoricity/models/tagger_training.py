"""Train a tagger. Each step has its own seed, so a resumed run gives the same weights as an uninterrupted one."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import peft.helpers
import torch

from metaphoricity.models.packing import ROW_LENGTH, Batch, make_windows, pack_batches
from metaphoricity.models.tagger import LORA_ALPHA, Tagger, TaggerConfig, load_encoder, resolve_tagger_runtime
from metaphoricity.utils.filesystem import write_atomically
from metaphoricity.utils.progress import track_progress

_ROWS_PER_BATCH = 4
_SAVE_INTERVAL = 50  # steps
_WARMUP_FRACTION = 0.06


class EpochData(NamedTuple):
    """The sentences of one epoch, with a target probability and a loss weight for each word."""

    sentences: Sequence[Sequence[str]]
    targets: np.ndarray
    weights: np.ndarray


class TrainingConfig(NamedTuple):
    learning_rate: float
    dropout: float
    seed: int = 0


def train_tagger(
    tagger_config: TaggerConfig, training_config: TrainingConfig, epochs: Sequence[EpochData], file: Path
) -> None:
    """Train the adapters and the head, and write them to `file`. An interrupted run resumes from its saved state."""
    torch.manual_seed(training_config.seed)
    runtime = resolve_tagger_runtime("auto")
    use_bfloat16 = runtime.dtype == "bfloat16"
    tagger = build_trainable_tagger(tagger_config, training_config.dropout).to(runtime.device).train()
    for parameter in tagger.parameters():
        if use_bfloat16 and not parameter.requires_grad:
            parameter.data = parameter.data.bfloat16()
    parameters = tagger.get_trainable_parameters()
    optimizer = torch.optim.AdamW(parameters.values(), betas=(0.9, 0.98), fused=True)
    steps = _list_steps(tagger, epochs, training_config.seed)
    state_file = file.with_suffix(".unfinished")
    remaining_steps = range(_restore_state(state_file, tagger, optimizer), len(steps))

    description = f"Training on {tagger_config.encoder.partition('@')[0]}"
    for step in track_progress(description, len(remaining_steps), remaining_steps):
        torch.manual_seed(training_config.seed * len(steps) + step)
        optimizer.param_groups[0]["lr"] = training_config.learning_rate * _compute_rate_factor(step, len(steps))
        batch, epoch = steps[step]
        _compute_loss(tagger, batch, epoch, runtime.device, use_bfloat16).backward()
        torch.nn.utils.clip_grad_norm_(parameters.values(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        if (step + 1) % _SAVE_INTERVAL == 0:
            state = {"parameters": parameters, "optimizer": optimizer.state_dict(), "step_count": step + 1}
            with write_atomically(state_file) as temporary_path:
                torch.save(state, temporary_path)
    tagger.save(file)
    state_file.unlink(missing_ok=True)


def build_trainable_tagger(config: TaggerConfig, dropout: float = 0.0) -> Tagger:
    """Return a tagger with a frozen encoder, new adapters and a new head."""
    encoder, tokenizer = load_encoder(config, dropout)
    adapted_layers = "|".join(map(str, range(config.first_adapted, config.layers)))
    adapted_modules = rf"encoder\.layer\.({adapted_layers})\..*\.(query|value|dense)"
    lora_config = peft.LoraConfig(r=config.rank, lora_alpha=LORA_ALPHA, target_modules=adapted_modules)
    return Tagger(config, peft.LoraModel(encoder, lora_config, "default"), tokenizer, dropout)


def _list_steps(tagger: Tagger, epochs: Sequence[EpochData], seed: int) -> list[tuple[Batch, EpochData]]:
    rng, steps = np.random.default_rng(seed), []
    for epoch in epochs:
        windows = make_windows(tagger.tokenizer, epoch.sentences)
        shuffled_windows = [windows[index] for index in rng.permutation(len(windows))]
        steps += [(batch, epoch) for batch in pack_batches(shuffled_windows, _ROWS_PER_BATCH)]
    return steps


def _restore_state(state_file: Path, tagger: Tagger, optimizer: torch.optim.Optimizer) -> int:
    """Load `state_file` if it exists, and return the number of completed steps."""
    if not state_file.exists():
        return 0
    state = torch.load(state_file, weights_only=True)
    tagger.load_state_dict(state["parameters"], strict=False)
    optimizer.load_state_dict(state["optimizer"])
    return state["step_count"]


def _compute_rate_factor(step: int, step_count: int) -> float:
    """Return the learning rate's multiplier: linear warmup, then linear decay."""
    progress = (step + 1) / (step_count + 1)
    return min(progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION))


def _compute_loss(tagger: Tagger, batch: Batch, epoch: EpochData, device: str, use_bfloat16: bool) -> torch.Tensor:
    """Return the weighted cross-entropy, divided by the token count of a full batch."""
    autocast = torch.autocast(torch.device(device).type, torch.bfloat16, use_bfloat16)
    with autocast, peft.helpers.disable_input_dtype_casting(tagger):
        output = tagger(batch)
    word_indices = output.word_indices.cpu().numpy()
    targets = torch.tensor(epoch.targets[word_indices]).float().to(device)
    weights = torch.tensor(epoch.weights[word_indices]).float().to(device)
    logits = output.logits.float()
    loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum")
    return loss / (_ROWS_PER_BATCH * ROW_LENGTH)
