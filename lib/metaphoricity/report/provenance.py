"""Record what a result depends on: parameters, input files, models, code and packages."""

import functools
from importlib.metadata import version
from pathlib import Path
from typing import Any

from metaphoricity.datasets.catalogue import SAMPLE, is_bnc
from metaphoricity.io.tables import normalize_heading
from metaphoricity.models import checkpoints
from metaphoricity.report.parameters import INPUT_PATH_SUFFIXES, Parameters
from metaphoricity.utils.errors import InputError
from metaphoricity.utils.filesystem import hash_values, list_files
from metaphoricity.utils.fingerprint import compute_fingerprint, get_library_versions, is_source_modified

# The predictors and measures that use each model parameter.
_MODEL_CONSUMERS = {"model": {"coherence", "cloze"}, "causal_model": {"causal", "surprisal", "surprisal_after", "all"}}


def collect_provenance(parameters: Parameters) -> dict[str, Any]:
    """Return the JSON-serializable `parameters`, `models`, `files`, `code` and `packages` of a run.

    Raises `InputError` for a missing input file, and `Unavailable` for a model that cannot be loaded.
    """
    recorded_parameters = dict(parameters)
    input_hashes = {name: hash_values(*files) for name, files in _list_input_files(parameters).items()}
    texts = parameters.get("texts")
    if texts and isinstance(texts, list):
        if "texts" in input_hashes:
            recorded_parameters["texts"] = [str(path) for path in texts]
        else:  # inline texts may be long or private, so only their count and hash are recorded
            recorded_parameters["texts"] = f"list of {len(texts):,} text(s)"
            input_hashes["texts"] = hash_values(texts)
    code_hash = hash_values(compute_fingerprint(), _hash_packaged_data())
    return {
        "parameters": recorded_parameters,
        "models": {model: checkpoints.find_checkpoint(model).revision for _, model in _list_used_models(parameters)},
        "files": input_hashes,
        "code": f"{code_hash}, edited since" if is_source_modified() else code_hash,
        "packages": {"metaphoricity": version("metaphoricity")} | get_library_versions(),
    }


def get_input_paths(parameters: Parameters) -> dict[str, list[Path]]:
    """Return the files and directories that the parameters name, keyed by parameter, in the order of declaration."""
    input_paths = {}
    for name, value in parameters.items():
        if not value or not name.endswith(INPUT_PATH_SUFFIXES) or (name.endswith("_file") and is_bnc(value)):
            continue
        if isinstance(value, str):
            input_paths[name] = [Path(value)]
        elif isinstance(value, list) and isinstance(value[0], Path):
            input_paths[name] = value
    return input_paths


def get_file_times(parameters: Parameters) -> dict[Path, int]:
    """Return the modification time, in nanoseconds, of each input file."""
    return {file: file.stat().st_mtime_ns for files in _list_input_files(parameters).values() for file in files}


def _list_input_files(parameters: Parameters) -> dict[str, list[Path]]:
    input_files = {}
    for name, paths in get_input_paths(parameters).items():
        for path in paths:
            if not path.expanduser().exists():
                raise InputError(f"{name}: there is no {path!s:.200} in {Path.cwd()}.")
        input_files[name] = list_files(paths[0] if len(paths) == 1 else paths)
    return input_files


@functools.cache
def _hash_packaged_data() -> str:
    files = [*list_files(Path(__file__).parents[1] / "datasets"), *list_files(SAMPLE)]
    return hash_values([file for file in files if file.suffix not in (".py", ".pyc", ".md")])


def check_models(parameters: Parameters, model_is_masked: bool) -> None:
    """Raise `InputError` if a model has the wrong architecture for its parameter, before any model is run.

    With `model_is_masked` false, or without the cloze predictor, `model` may be any encoder.
    """
    needs_masked_head = model_is_masked and "cloze" in parameters.get("predictors", ["cloze"])
    for name, model in _list_used_models(parameters):
        checkpoint = checkpoints.find_checkpoint(model)
        if "causal" in name:
            checkpoints.check_kind(checkpoint, "causal")
        elif "masked" in name or name == "large_models" or (name == "model" and needs_masked_head):
            checkpoints.check_kind(checkpoint, "masked")
        else:
            checkpoints.check_kind(checkpoint, "encoder")


def _list_used_models(parameters: Parameters) -> list[tuple[str, str]]:
    """Return (parameter name, model) for each model that the requested predictors and measures use."""
    consumers = {*parameters.get("predictors", ["cloze", "causal"]), *parameters.get("measures", [])}
    consumers.update(map(normalize_heading, parameters.get("match_on", [])))
    unused_names = [name for name, names in _MODEL_CONSUMERS.items() if names.isdisjoint(consumers)]
    used_models = []
    for name, value in parameters.items():
        if name.endswith(("model", "models")) and name not in unused_names:
            models = value if isinstance(value, list) else [value]
            used_models += [(name, model) for model in models if model]
    return used_models
