import os
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import settings
from notebook_loader import load_definitions

from metaphoricity.models import checkpoints

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def isolated_data_directory(tmp_path_factory):
    """Use an empty data directory, so that a stale cache entry cannot hide a fault."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("METAPHORICITY_DATA", str(tmp_path_factory.mktemp("data")))
        yield


@pytest.fixture(scope="session")
def mirror():
    directory = os.environ.get("METAPHORICITY_MIRROR")
    if not directory or not Path(directory).is_dir():
        pytest.skip("tests on the real data need METAPHORICITY_MIRROR to name a directory that holds it")
    return Path(directory)


@pytest.fixture(scope="session")
def faults():
    """The directory of input files for regression tests."""
    return Path(__file__).parent / "cases" / "faults"


@pytest.fixture(scope="session")
def load_notebook():
    return load_definitions


@pytest.fixture
def make_items():
    def build_items(*rows, **columns):
        items = pd.DataFrame(rows, columns=["before", "metaphorical", "literal", "after"])
        return items.assign(id=[f"i{number}" for number in range(len(rows))], **columns)

    return build_items


@pytest.fixture(scope="session")
def tiny_model_paths(tmp_path_factory):
    """Directories of small random models by model type, each with a real tokenizer and a window of 64 tokens."""
    import torch
    import transformers as hf

    base_sizes = {"hidden_size": 16, "num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.4}
    bert_sizes = base_sizes | {"intermediate_size": 16, "max_position_embeddings": 64}
    for name in ("distilbert/distilbert-base-uncased", "distilbert/distilgpt2"):
        checkpoints.find_checkpoint(name)  # raises Unavailable, with the reason, if the download fails
    wordpiece_tokenizer = hf.AutoTokenizer.from_pretrained("distilbert/distilbert-base-uncased")
    bpe_tokenizer = hf.AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    masked_bpe_tokenizer = hf.AutoTokenizer.from_pretrained(
        "distilbert/distilgpt2", mask_token="<mask>", pad_token="<pad>"
    )
    llama_sizes = bert_sizes | {"vocab_size": 50257, "num_key_value_heads": 1, "head_dim": 8, "pad_token_id": None}
    hybrid_sizes = llama_sizes | {"mamba_d_state": 4, "mamba_expand": 2}
    funnel = {"block_sizes": [1, 1], "d_model": 16, "n_head": 2, "d_head": 8, "d_inner": 16, "initializer_std": 0.4}
    masked = {
        "bert": bert_sizes,
        "distilbert": base_sizes | {"hidden_dim": 16, "max_position_embeddings": 64},
        "electra": bert_sizes | {"embedding_size": 8},
        "convbert": bert_sizes | {"embedding_size": 16},
        "fnet": bert_sizes | {"vocab_size": 30522},
        "funnel": funnel,
        "roberta": bert_sizes | {"vocab_size": 50259},
        "xlm-roberta": bert_sizes | {"vocab_size": 50259},
    }
    causal = {
        "gpt2": base_sizes | {"n_positions": 64},
        "gpt_neox": bert_sizes,
        **dict.fromkeys(["llama", "qwen2", "qwen3"], llama_sizes),
        "mistral": llama_sizes | {"sliding_window": 8},
        "bloom": base_sizes | {"vocab_size": 50257},
        "mamba": {"hidden_size": 16, "num_hidden_layers": 1, "vocab_size": 50257},
        "bamba": hybrid_sizes | {"mamba_n_heads": 4, "mamba_chunk_size": 8, "attn_layer_indices": [1]},
        "jamba": hybrid_sizes
        | {"attn_layer_period": 2, "attn_layer_offset": 1, "num_experts": 2, "use_mamba_kernels": False},
    }
    torch.manual_seed(0)
    root = tmp_path_factory.mktemp("models")
    models = {"headless": (hf.BertModel(hf.BertConfig(**bert_sizes)), wordpiece_tokenizer)}
    for model_type, sizes in (masked | causal).items():
        auto_class = hf.AutoModelForMaskedLM if model_type in masked else hf.AutoModelForCausalLM
        masked_tokenizer = masked_bpe_tokenizer if "roberta" in model_type else wordpiece_tokenizer
        tokenizer = masked_tokenizer if model_type in masked else bpe_tokenizer
        models[model_type] = auto_class.from_config(hf.AutoConfig.for_model(model_type, **sizes)), tokenizer
    for name, (model, tokenizer) in models.items():
        model.save_pretrained(root / name)
        tokenizer.save_pretrained(root / name)
    return {name: str(root / name) for name in models}
