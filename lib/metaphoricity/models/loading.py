"""Load a checkpoint's model and tokenizer, and reject those that would give invalid scores."""

from typing import TYPE_CHECKING

import torch

from metaphoricity.models.checkpoints import (
    Checkpoint,
    Kind,
    check_kind,
    fetch_checkpoint_files,
    find_checkpoint,
    format_load_error,
)
from metaphoricity.utils.errors import InputError

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

_AUTO_CLASS_NAMES = {"masked": "AutoModelForMaskedLM", "causal": "AutoModelForCausalLM", "encoder": "AutoModel"}


def load_model_and_tokenizer(
    model: str | Checkpoint, kind: Kind, dtype: str = "float32", **model_options: object
) -> tuple[PreTrainedModel, PreTrainedTokenizerBase]:
    """Return the model, frozen and in evaluation mode, and its tokenizer. No pickle or custom code is loaded.

    `dtype="auto"` keeps the saved dtype, which can halve the memory. `model_options` go to `from_pretrained`.
    """
    import transformers  # slow, and a run whose scores are all cached does not need it

    checkpoint = find_checkpoint(model) if isinstance(model, str) else model
    check_kind(checkpoint, kind)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    # Given a hub name instead of a directory, transformers sends requests even if every file is cached.
    directory = fetch_checkpoint_files(checkpoint)
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(directory, trust_remote_code=False)
        _check_tokenizer(tokenizer, kind)
        pretrained_model, loading_info = getattr(transformers, _AUTO_CLASS_NAMES[kind]).from_pretrained(
            directory,
            trust_remote_code=False,
            use_safetensors=True,
            dtype=dtype,
            output_loading_info=True,
            **model_options,
        )
        pretrained_model.eval().requires_grad_(False)
        _check_model(pretrained_model, kind, loading_info["missing_keys"], tokenizer.vocab_size)
    except Exception as error:  # from the checks, transformers, tokenizers or safetensors
        raise InputError(format_load_error(checkpoint.name, error)) from error
    return pretrained_model, tokenizer


def get_window_size(model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase) -> int:
    """Return the maximum token count of an input.

    For a model without position embeddings, such as BLOOM or Mamba, it is the tokenizer's `model_max_length`.
    """
    config = model.config.get_text_config()
    position_count = getattr(config, "max_position_embeddings", None) or getattr(config, "max_seq_len", None)
    position_embeddings = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding_index = getattr(position_embeddings, "padding_idx", None)
    first_position = 0 if padding_index is None else padding_index + 1  # RoBERTa's positions start after the padding
    return (position_count or tokenizer.model_max_length) - first_position


def _check_tokenizer(tokenizer: PreTrainedTokenizerBase, kind: Kind) -> None:
    # If the files are missing, transformers builds a tokenizer that has only special tokens.
    vocabulary_text = tokenizer.decode(list(range(tokenizer.vocab_size)), skip_special_tokens=True)
    if not any(map(str.isalpha, vocabulary_text)):
        raise ValueError("tokenizer not found. Save it in the same directory, with tokenizer.save_pretrained")
    if not tokenizer.is_fast:
        raise ValueError("the tokenizer does not return character offsets")
    if kind == "masked" and tokenizer.mask_token_id is None:
        raise ValueError("the tokenizer has no mask_token")
    if kind == "causal" and tokenizer.bos_token_id is None and tokenizer.eos_token_id is None:
        raise ValueError("the tokenizer has neither a bos_token nor an eos_token")


def _check_model(model: PreTrainedModel, kind: Kind, missing_keys: set[str], tokenizer_size: int) -> None:
    # transformers initializes missing weights randomly, which would give plausible but meaningless scores.
    if untrained_keys := [key for key in missing_keys if "pooler" not in key]:
        raise ValueError(f"it has no trained {kind} language model ({min(untrained_keys)} is missing)")
    vocab_size = model.config.get_text_config().vocab_size
    if tokenizer_size > vocab_size:
        raise ValueError(f"the tokenizer has {tokenizer_size} tokens, but the model has vocab_size={vocab_size}")
    if kind == "causal" and _is_bidirectional(model):
        raise ValueError("it is not causal, because later tokens change its predictions")


def _is_bidirectional(model: PreTrainedModel) -> bool:
    first_logits, second_logits = (model(torch.tensor([[5, 6, last_id]])).logits[0, 1] for last_id in (7, 8))
    return not torch.allclose(first_logits, second_logits, atol=1e-3)
