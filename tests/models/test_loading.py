import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers as hf

import metaphoricity as mp
from metaphoricity.models import checkpoints, loading

pytestmark = pytest.mark.slow

COMMIT = "a" * 40
TAGGER_COMMIT = "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
PICKLE_MESSAGE = "model.safetensors not found. Pickles, such as pytorch_model.bin, are never loaded"
FETCH_SCRIPT = """
from metaphoricity.models.checkpoints import fetch_checkpoint_files, find_checkpoint
print(*sorted(file.name for file in fetch_checkpoint_files(find_checkpoint({!r})).iterdir()))
"""


@pytest.fixture
def items(make_items):
    return make_items(("We", "grasp", "understand", "it."), ("All summer she", "devoured", "read", "books."))


@pytest.mark.parametrize(
    ("model_type", "window"),
    [("bert", 64), ("roberta", 62), ("llama", 64), ("gemma3", 4096), ("bloom", 10**9), ("mamba", 10**9)],
)
def test_the_window_size_comes_from_the_model(model_type, window, tiny_model_paths):
    tokenizer = SimpleNamespace(model_max_length=10**9)
    if model_type == "gemma3":
        config = hf.Gemma3Config(text_config={"max_position_embeddings": 4096})
        model = SimpleNamespace(config=config, base_model=None)
    else:
        model = hf.AutoModel.from_pretrained(tiny_model_paths[model_type])
    assert loading.get_window_size(model, tokenizer) == window


@pytest.mark.parametrize(
    ("predictor", "model_type", "message"),
    [("cloze", "gpt2", "not a masked"), ("causal", "bert", "not a causal"), ("cloze", "headless", "no trained masked")],
)
def test_the_wrong_kind_of_model_is_rejected(tiny_model_paths, items, predictor, model_type, message):
    with pytest.raises(mp.InputError, match=message):
        mp.predict(items, predictor, model=tiny_model_paths[model_type])


@pytest.mark.parametrize("predictor", ["cloze", "causal", "coherence"])
@pytest.mark.parametrize(
    ("model_type", "reason"),
    [("t5", "encoder-decoder"), ("bart", "encoder-decoder"), ("xlnet", "permutation"), ("custom", "does not know")],
)
def test_a_model_type_that_cannot_be_scored_is_rejected(tmp_path, items, predictor, model_type, reason):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": model_type}))
    with pytest.raises(mp.InputError, match=reason):
        mp.predict(items, predictor, model=str(tmp_path))


@pytest.mark.parametrize(
    ("predictor", "model_type"),
    [("cloze", "bert"), ("causal", "gpt2"), ("cloze", "roberta"), ("causal", "llama"), ("causal", "qwen2")],
)
def test_a_directory_with_no_tokenizer_is_rejected(tiny_model_paths, tmp_path, items, predictor, model_type):
    directory = shutil.copytree(
        tiny_model_paths[model_type], tmp_path / "model", ignore=shutil.ignore_patterns("tok*", "vocab*", "merges*")
    )
    with pytest.raises(mp.InputError, match="tokenizer"):
        mp.predict(items, predictor, model=str(directory))


def test_a_bidirectional_model_is_rejected_as_causal(tiny_model_paths, tmp_path, items):
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "initializer_range": 0.4}
    hf.BertGenerationDecoder(hf.BertGenerationConfig(**sizes, intermediate_size=16)).save_pretrained(tmp_path)
    hf.AutoTokenizer.from_pretrained(tiny_model_paths["gpt2"]).save_pretrained(tmp_path)
    with pytest.raises(mp.InputError, match="later tokens change its predictions"):
        mp.predict(items, "causal", model=str(tmp_path))


def test_new_weights_in_the_same_directory_give_new_scores(tiny_model_paths, tmp_path, items):
    directory = str(shutil.copytree(tiny_model_paths["bert"], tmp_path / "model"))
    before = mp.predict(items, "cloze", model=directory)["score"]
    hf.BertForMaskedLM(hf.AutoConfig.from_pretrained(directory)).save_pretrained(Path(directory))
    assert not np.allclose(before, mp.predict(items, "cloze", model=directory)["score"])


def test_a_models_pickles_and_custom_code_are_never_loaded(tiny_model_paths, tmp_path, items):
    directory = shutil.copytree(tiny_model_paths["bert"], tmp_path / "model")
    (directory / "custom.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((directory / "config.json").read_text()) | {
        "auto_map": {"AutoModelForMaskedLM": "custom.Model"}
    }
    (directory / "config.json").write_text(json.dumps(config))
    assert mp.predict(items, "cloze", model=str(directory))["score"].notna().all()
    assert not (tmp_path / "ran").exists()
    (directory / "model.safetensors").rename(directory / "pytorch_model.bin")
    with pytest.raises(mp.InputError, match=PICKLE_MESSAGE):
        mp.predict(items, "cloze", model=str(directory))


def test_a_missing_directory_is_named():
    with pytest.raises(mp.Unavailable, match="Cannot load model='no/such/directory': expected a directory"):
        checkpoints.find_checkpoint("no/such/directory")


class HubHandler(BaseHTTPRequestHandler):
    """Serve `server.files` as the repository someone/model. Any other repository is gated."""

    def do_GET(self):
        self.server.requests.append(f"{self.command} {self.path}")
        name = self.path.partition("/resolve/")[2].partition("/")[2]
        if "someone/model/" not in self.path:
            self.send_content(401, headers={"X-Error-Code": "GatedRepo"})
        elif "/tree/" in self.path:
            entries = [{"type": "file", "path": path, "size": 1, "oid": COMMIT} for path in self.server.files]
            self.send_content(200, json.dumps(entries).encode())
        elif name in self.server.forbidden_files:
            self.send_content(403)
        elif (content := self.server.files.get(name)) is not None:
            self.send_content(200, content, {"ETag": hashlib.sha256(content).hexdigest()})
        else:
            self.send_content(404, headers={"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_POST = do_GET

    def send_content(self, status, content=b"", headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), "X-Repo-Commit": COMMIT, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    """A mock hub on loopback, which subprocesses use. It records its `requests`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.files, server.forbidden_files, server.requests = {}, set(), []
        server.environment = {"HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}", "HF_TOKEN": ""}
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def hub_cache(hub, tmp_path):
    """An empty hub cache for subprocesses."""
    hub.environment["HF_HUB_CACHE"] = str(tmp_path / "hub")
    return tmp_path / "hub"


def run_python(hub, script, **variables):
    """Return the script's output, or if it fails the last line of its traceback."""
    environment = os.environ | hub.environment | variables
    process = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
    return process.stderr.splitlines()[-1] if process.returncode else process.stdout.strip()


def read_files(directory):
    return {file.name: file.read_bytes() for file in Path(directory).iterdir()}


@pytest.mark.parametrize("etag_timeout", ["10", "1500000000"])  # the second would overflow in the hub client
def test_a_gated_model_is_reported(hub, hub_cache, etag_timeout):
    output = run_python(hub, FETCH_SCRIPT.format("someone/gated"), HF_HUB_ETAG_TIMEOUT=etag_timeout)
    assert "Unavailable: Cannot load model='someone/gated': the repository is gated" in output


def test_a_downloaded_model_loads_without_requests(hub):
    name = "distilbert/distilgpt2"
    loading.load_model_and_tokenizer(name, "causal")
    script = "from metaphoricity.models.loading import load_model_and_tokenizer\n"
    script += f"print(len(load_model_and_tokenizer({name!r}, 'causal')[1]))"
    assert (run_python(hub, script), hub.requests) == ("50257", [])


def test_the_downloaded_tagger_loads_without_requests(hub):
    mp.metaphors("This call downloads the encoder.")
    script = "import metaphoricity as mp; print(len(mp.metaphors('Three new words')))"
    assert (run_python(hub, script), hub.requests) == ("3", [])


def test_a_hub_model_with_only_a_pickle_is_rejected(hub, hub_cache, tiny_model_paths, tmp_path):
    hub.files = read_files(tiny_model_paths["bert"])
    torch.save(safetensors.torch.load(hub.files.pop("model.safetensors")), tmp_path / "weights")
    hub.files["pytorch_model.bin"] = (tmp_path / "weights").read_bytes()
    script = "from metaphoricity.models import loading; loading.load_model_and_tokenizer('someone/model', 'masked')"
    assert run_python(hub, script).endswith(f"InputError: Cannot load model='someone/model': {PICKLE_MESSAGE}.")
    # A conversion to safetensors starts with a request for the repository's discussions or commits.
    repository_requests = [request for request in hub.requests if "someone/model" in request]
    assert all("/resolve/" in request or "/tree/" in request for request in repository_requests)
    assert all(request.startswith(("GET", "HEAD")) for request in hub.requests)
    assert [request for request in hub.requests if ".bin" in request] == []


@pytest.mark.parametrize("max_shard_size", ["1GB", "1MB"])
def test_an_interrupted_download_is_resumed(hub, hub_cache, tiny_model_paths, tmp_path, max_shard_size):
    directory = shutil.copytree(tiny_model_paths["bert"], tmp_path / "model", ignore=shutil.ignore_patterns("model.*"))
    hf.AutoModel.from_pretrained(tiny_model_paths["bert"]).save_pretrained(directory, max_shard_size=max_shard_size)
    expected_files = read_files(directory)
    hub.files = expected_files | dict.fromkeys(["pytorch_model.bin", "custom.py", "onnx/tokenizer.json"], b"unused")
    hub.forbidden_files = {max(name for name in expected_files if name.endswith(".safetensors"))}
    script = FETCH_SCRIPT.format("someone/model")
    assert "Unavailable: Cannot load model='someone/model': download failed" in run_python(hub, script)
    hub.forbidden_files = set()
    assert run_python(hub, script).split() == sorted(expected_files)


def test_the_tagger_is_unavailable_offline_after_an_interrupted_download(hub, hub_cache, tiny_model_paths):
    snapshot = hub_cache / "models--FacebookAI--roberta-base" / "snapshots" / TAGGER_COMMIT
    shutil.copytree(tiny_model_paths["roberta"], snapshot, ignore=shutil.ignore_patterns("*.safetensors"))
    output = run_python(hub, "import metaphoricity as mp; mp.metaphors('Not yet tagged')", HF_HUB_OFFLINE="1")
    assert "Unavailable: Cannot load model='FacebookAI/roberta-base': download failed" in output


def test_a_name_resolves_offline_to_a_revision_downloaded_by_its_hash(hub, hub_cache, tiny_model_paths):
    hub.files = read_files(tiny_model_paths["roberta"])
    expected = run_python(hub, FETCH_SCRIPT.format(f"someone/model@{COMMIT}"))
    assert "model.safetensors" in expected.split() and not list(hub_cache.glob("*/refs/main"))
    assert run_python(hub, FETCH_SCRIPT.format("someone/model"), HF_HUB_OFFLINE="1") == expected
    assert "Unavailable" in run_python(hub, FETCH_SCRIPT.format("someone/model@other"), HF_HUB_OFFLINE="1")
