"""Resolve a model's name to its revision, kind and files, without loading the model."""

import functools
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import Literal, NamedTuple

from metaphoricity.utils.cache import cached
from metaphoricity.utils.errors import InputError, Unavailable
from metaphoricity.utils.filesystem import hash_values

Kind = Literal["masked", "causal", "encoder"]
PRECISIONS = ("float32", "bfloat16")

_PREDICTORS_BY_KIND = {"masked": "cloze", "causal": "causal", "encoder": "coherence"}
_WEIGHTS_FILE = "model.safetensors"
_SHARD_INDEX_FILE = "model.safetensors.index.json"
_TOKENIZER_CONFIG_FILES = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")
_VOCABULARY_PATTERNS = ("tokenizer.json", "vocab.json", "vocab.txt", "*.model")
_MAX_ETAG_TIMEOUT_SECONDS = 86_400
_HUB_ERROR_REASONS = {
    "GatedRepoError": "the repository is gated. Accept its terms on huggingface.co, then run: hf auth login",
    "RepositoryNotFoundError": "repository not found",
    "RevisionNotFoundError": "revision not found",
    "RemoteEntryNotFoundError": "the repository has no config.json",
    "HFValidationError": "expected a directory with a config.json, or a repository name on huggingface.co",
}


class Checkpoint(NamedTuple):
    name: str  # a local directory, or a repository on the Hugging Face hub
    revision: str  # the commit hash, or a hash of the local directory's files
    model_type: str


def find_checkpoint(model: str) -> Checkpoint:
    """Resolve a local directory, a hub name or `name@revision`. At most its config.json is downloaded."""
    if _is_local(model):
        directory = Path(model).expanduser()
        files = sorted(file for file in directory.resolve().iterdir() if file.is_file())
        name, revision = str(directory), _hash_files(tuple((file, file.stat().st_mtime_ns) for file in files))
    else:
        name, _, requested_revision = model.partition("@")
        directory = _find_snapshot(name, requested_revision or None)
        revision = directory.name
    return Checkpoint(name, revision, json.loads((directory / "config.json").read_bytes()).get("model_type", ""))


def fetch_checkpoint_files(checkpoint: Checkpoint) -> Path:
    """Return a directory with the checkpoint's tokenizer and safetensors weights, downloading what is missing.

    Raises `Unavailable` if a download fails, and `InputError` if the checkpoint has no safetensors weights.
    """
    if _is_local(checkpoint.name):
        directory = Path(checkpoint.name)
    else:
        directory = _find_snapshot(checkpoint.name, checkpoint.revision)
        if not _is_complete(directory):
            _download_snapshot(checkpoint, directory)
    if missing_files := _list_missing_weights(directory):
        reason = f"{missing_files[0]} not found. Pickles, such as pytorch_model.bin, are never loaded"
        raise InputError(format_load_error(checkpoint.name, reason))
    return directory


def check_kind(checkpoint: Checkpoint, kind: Kind) -> None:
    """Raise `InputError` unless the checkpoint can be loaded as `kind`. Every supported model is an "encoder"."""
    actual_kind = _classify_model_type(checkpoint.model_type)
    if actual_kind not in _PREDICTORS_BY_KIND:
        raise InputError(format_load_error(checkpoint.name, f"model_type={checkpoint.model_type!r} is {actual_kind}"))
    if kind not in ("encoder", actual_kind):
        reason = f"it is not a {kind} language model. Try the `{_PREDICTORS_BY_KIND[actual_kind]}` predictor"
        raise InputError(format_load_error(checkpoint.name, reason))


def format_load_error(name: str, reason: str | Exception) -> str:
    """Return the message for a model that cannot be loaded. A library's error is shortened to 60 words."""
    summary = " ".join(str(reason).split()[:60]).rstrip(".")
    return f"Cannot load model={name!r}: {summary}."


@cached
def _classify_model_type(model_type: str) -> str:
    """Return a `Kind`, or a description of an unsupported type. The cache avoids the slow import."""
    from transformers.models.auto import modeling_auto

    if model_type not in modeling_auto.CONFIG_MAPPING_NAMES:
        return "an architecture that transformers does not know, and custom model code is never run"
    if model_type in modeling_auto.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING_NAMES:
        return "an encoder-decoder, not a masked or causal language model"
    if model_type == "xlnet":
        return "a permutation model, not a masked or causal language model"
    if model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        return "masked"
    return "causal" if model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES else "encoder"


def _is_local(model: str) -> bool:
    return (Path(model).expanduser() / "config.json").is_file()


@functools.cache
def _hash_files(files_and_mtimes: tuple[tuple[Path, int], ...]) -> str:
    """Hash the files' names and contents. The modification times only invalidate the memoized result."""
    return hash_values({file.name: file for file, _ in files_and_mtimes})[:40]


def _list_missing_weights(directory: Path) -> list[str]:
    if (directory / _WEIGHTS_FILE).is_file():
        return []
    if not (directory / _SHARD_INDEX_FILE).is_file():
        return [_WEIGHTS_FILE]
    shards = set(json.loads((directory / _SHARD_INDEX_FILE).read_bytes())["weight_map"].values())
    return sorted(shard for shard in shards if not (directory / shard).is_file())


def _is_complete(directory: Path) -> bool:
    has_vocabulary = any(any(directory.glob(pattern)) for pattern in _VOCABULARY_PATTERNS)
    return has_vocabulary and not _list_missing_weights(directory)


def _find_snapshot(name: str, revision: str | None) -> Path:
    """Return the hub cache's directory for a revision, which holds at least config.json."""
    from huggingface_hub import constants, errors, hf_hub_download, try_to_load_from_cache

    # Some mirrors recommend a timeout of decades, which overflows in the hub client.
    constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, _MAX_ETAG_TIMEOUT_SECONDS)
    with _translate_hub_errors(name):
        # The cached revision takes precedence, so a rerun needs no network and uses the same weights.
        if isinstance(config_file := try_to_load_from_cache(name, "config.json", revision=revision), str):
            return Path(config_file).parent
        try:
            return Path(hf_hub_download(name, "config.json", revision=revision)).parent
        except errors.LocalEntryNotFoundError:
            # The hub is unreachable. A download by commit hash, such as the tagger's, leaves no refs/main.
            if revision is None and (snapshots := _list_complete_snapshots(name)):
                return max(snapshots, key=lambda snapshot: snapshot.stat().st_mtime_ns)
            raise


def _list_complete_snapshots(name: str) -> list[Path]:
    from huggingface_hub import constants

    repository = Path(constants.HF_HUB_CACHE, f"models--{name.replace('/', '--')}")
    return [file.parent for file in repository.glob("snapshots/*/config.json") if _is_complete(file.parent)]


def _download_snapshot(checkpoint: Checkpoint, directory: Path) -> None:
    """Download the tokenizer and the safetensors weights into `directory`, the checkpoint's snapshot."""
    from huggingface_hub import hf_hub_download, list_repo_files

    with _translate_hub_errors(checkpoint.name):
        repository_files = list_repo_files(checkpoint.name, revision=checkpoint.revision)

        def download_matches(*patterns: str) -> None:
            for file in repository_files:
                if any(map(PurePosixPath(file).full_match, patterns)):
                    hf_hub_download(checkpoint.name, file, revision=checkpoint.revision)

        # The files that `_is_complete` checks come last, so an interrupted download is resumed.
        download_matches(*_TOKENIZER_CONFIG_FILES, _SHARD_INDEX_FILE)
        download_matches(*_VOCABULARY_PATTERNS)
        download_matches(*_list_missing_weights(directory))


@contextmanager
def _translate_hub_errors(name: str) -> Iterator[None]:
    """Raise `Unavailable` for any error of the hub client, which also raises httpx's and built-in errors."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause and type(cause).__name__ not in _HUB_ERROR_REASONS:
            cause = cause.__cause__
        reason = _HUB_ERROR_REASONS[type(cause).__name__] if cause else f"download failed. {error}"
        raise Unavailable(format_load_error(name, reason)) from error
