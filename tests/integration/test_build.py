"""The notebooks of notebooks/build/, executed end to end on tiny inputs and with small random models."""

import json

import nbformat
import pandas as pd
import papermill
import pytest

from metaphoricity.datasets import catalogue, pairs, shipped
from metaphoricity.utils.filesystem import CHECKOUT, hash_file

NOTEBOOK_DIRECTORY = CHECKOUT / "notebooks" / "build"
NOVEL = "The man butchered the song in the hall of the old town by the river. The man butchered the pig. "
CONTEXT = "The rain fell on the town all through the week, and nobody in the small house had any wish to go out."


def execute_notebook(name, **parameters):
    """Execute every cell in this process, so that monkeypatches apply, and return the notebook's variables."""
    namespace = {"__name__": "__main__"}
    for cell in nbformat.read(NOTEBOOK_DIRECTORY / f"{name}.ipynb", 4).cells:
        if cell.cell_type == "code":
            exec(cell.source, namespace)
            if "parameters" in cell.metadata.get("tags", []):
                assert parameters.keys() <= namespace.keys()
                namespace |= parameters
    return namespace


def hash_files(*directories):
    return {file: hash_file(file) for directory in directories for file in directory.glob("*.*")}


def write_reference_corpus(data_directory, texts):
    for part, text in texts.items():
        (data_directory / "raw" / "reference" / part).mkdir(parents=True)
        (data_directory / "raw" / "reference" / part / "a.txt").write_text(text)


@pytest.fixture(autouse=True)
def data_directory(tmp_path, monkeypatch):
    """Use an empty data directory and the sample datasets, and check that no committed file changes."""
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("METAPHORICITY_MIRROR", str(tmp_path / "empty"))
    for name in list(catalogue.LOADERS):
        monkeypatch.setitem(catalogue.LOADERS, name, lambda name=name: catalogue.load_dataset(name, sample=True))
    expected_hashes = hash_files(shipped.DIRECTORY, catalogue.SCORES)
    yield tmp_path / "data"
    assert hash_files(shipped.DIRECTORY, catalogue.SCORES) == expected_hashes


@pytest.mark.parametrize(
    ("name", "default_directory"),
    [("corpus", shipped.DIRECTORY), ("tagger", shipped.DIRECTORY), ("scores", shipped.DIRECTORY.parent)],
)
def test_a_notebook_has_its_parameters_and_kernel_and_no_outputs(name, default_directory, load_notebook, caplog):
    file = NOTEBOOK_DIRECTORY / f"{name}.ipynb"
    notebook = nbformat.read(file, 4)
    assert notebook.metadata.kernelspec.name == "metaphoricity"
    assert not any(cell.get("outputs") for cell in notebook.cells)
    assert "output_directory" in papermill.inspect_notebook(file)
    assert "Unable to parse" not in caplog.text
    assert load_notebook(f"build/{name}").output_directory == default_directory


def test_the_corpus_notebook_counts_each_novel_once_and_tags_equally_many_uses(data_directory, tmp_path, monkeypatch):
    texts = {
        "oanc": "The clerk sold the house.",
        "wikipedia": '<doc id="1" title="T">\nT\n\nThe farmer sold the horse.\n</doc>\n',
        "eltec": f"<TEI><text><body><p>{NOVEL}</p></body></text></TEI>",
        "novels": NOVEL.upper(),
    }
    write_reference_corpus(data_directory, texts)
    (data_directory / "raw" / "reference" / "novels" / "b.txt").write_text("The farmer sold the horse.")
    monkeypatch.setitem(catalogue.LOADERS, "senses", lambda: pd.DataFrame({"verb": ["butcher", "sell"]}))
    execute_notebook("corpus", output_directory=str(tmp_path), min_occurrence_count=2, uses_per_verb=2)

    assert pd.read_parquet(tmp_path / shipped.COUNTS.name).to_numpy().tolist() == [
        ["butcher", "man", "pig", 1],
        ["butcher", "man", "song", 1],
        ["sell", "clerk", "house", 1],
        ["sell", "farmer", "horse", 2],
    ]
    vectors = shipped.read_vectors(tmp_path / shipped.VECTORS.name)
    assert vectors.shape[1] == 300 and {"farmer", "horse", "hall", "river"} <= set(vectors.index)
    assert pd.read_csv(tmp_path / shipped.PARTS.name)["files"].tolist() == [1, 1, 1, 1]
    assert pd.read_csv(tmp_path / shipped.SHARES.name).to_numpy().tolist() == [["butcher", 0.5], ["sell", 0]]


@pytest.fixture
def tiny_encoder_path(tmp_path, load_notebook):
    """A random RoBERTa with a hidden size of 8, the large teacher's 20 layers and the real tokenizer."""
    from transformers import AutoTokenizer, RobertaConfig, RobertaModel

    name, _, revision = load_notebook("build/tagger").base_encoder.partition("@")
    tokenizer = AutoTokenizer.from_pretrained(name, revision=revision)
    sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8, "num_hidden_layers": 20}
    config = RobertaConfig(vocab_size=len(tokenizer), **sizes)
    for component in (tokenizer, RobertaModel(config)):
        component.save_pretrained(tmp_path / "encoder")
    return str(tmp_path / "encoder")


def test_the_tagger_notebook_trains_three_models_once(data_directory, tiny_encoder_path, tmp_path, monkeypatch):
    words, read_pairs = catalogue.load_dataset("vua_words"), pairs.read_pairs
    words = words.assign(part=words["part"].replace("test", "held out"))
    uses = pd.DataFrame([("sink", "sink.1", "hope", "sank", "")], columns=["verb", "sense", "left", "word", "right"])
    for name, table in {"vua_words": words, "sense_examples": uses, "sense_uses": uses.assign(left="Ships")}.items():
        monkeypatch.setitem(catalogue.LOADERS, name, table.copy)
    monkeypatch.setattr(pairs, "read_pairs", lambda part: read_pairs(part).head(4))
    encoders = {"base_encoder": tiny_encoder_path, "large_encoder": tiny_encoder_path}
    variables = execute_notebook("tagger", output_directory=str(tmp_path), **encoders)

    assert (tmp_path / shipped.TAGGER.name).read_bytes() == variables["student_file"].read_bytes()
    assert json.loads((tmp_path / shipped.CALIBRATION.name).read_bytes()).keys() == shipped.read_calibration().keys()
    weights = pd.read_csv(tmp_path / shipped.NOVELTY_WEIGHTS.name, index_col="feature")["weight"]
    expected_features = shipped.read_novelty_weights().index[: len(weights)]
    assert weights.index.equals(expected_features) and weights.notna().all()
    assert weights.index[-1] == "vector: 23"  # three layers of 8 dimensions

    modification_times = {file: file.stat().st_mtime_ns for file in (data_directory / "tagger").iterdir()}
    execute_notebook("tagger", output_directory=str(tmp_path), **encoders)
    assert len(modification_times) == 3
    assert {file: file.stat().st_mtime_ns for file in (data_directory / "tagger").iterdir()} == modification_times


def make_use(subject, verb, ending):
    return f"{CONTEXT} The {subject} {verb} the meaning{ending} "


def test_the_scores_notebook_draws_a_sample_and_then_keeps_it(data_directory, tiny_model_paths, tmp_path):
    text = "".join(
        make_use(subject, "grasped", " fully.") + make_use(subject, "understood", ".")
        for subject in ("girl", "judge", "clerk")
    )
    empty_parts = dict.fromkeys(["oanc", "wikipedia", "eltec", "more_wikipedia"], "")
    write_reference_corpus(data_directory, empty_parts | {"novels": text})
    causal_model, masked_model = tiny_model_paths["llama"], tiny_model_paths["bert"]
    mined_file = tmp_path / "scores" / "mined.csv"
    parameters = {
        "output_directory": str(tmp_path),
        "registered_items_file": str(mined_file),
        "confirming_causal_model": causal_model,
        "confirming_masked_model": masked_model,
        "candidate_causal_models": [causal_model],
        "combined_masked_model": masked_model,
    }
    execute_notebook("scores", **parameters)

    mined = pd.read_csv(mined_file)
    assert mined["set"].tolist() == ["confirming", "confirming", "choosing"] * 2
    assert mined["original"].tolist() == ["literal"] * 3 + ["metaphorical"] * 3
    assert set(mined["file"]) == {"a.txt"}
    assert mined["causal"].notna().equals(mined["set"] == "confirming")
    for name, row_count in {"mined": 6, "attempts": 4, "features": len(catalogue.load_dataset("items"))}.items():
        actual = pd.read_csv(tmp_path / "scores" / f"{name}.csv")
        assert (len(actual), list(actual)) == (row_count, list(pd.read_csv(catalogue.SCORES / f"{name}.csv")))
    config = json.loads((tmp_path / "shipped" / shipped.COMBINED_CONFIG.name).read_bytes())
    assert config["causal_model"].startswith(f"{causal_model}@")
    weights = pd.read_csv(tmp_path / "shipped" / shipped.COMBINED_WEIGHTS.name)
    assert set(weights["task"]) == set(shipped.read_combined_weights().index.get_level_values("task"))

    expected = pd.concat([mined, mined.head(1).assign(id="m7", start=1)], ignore_index=True)  # m7 is not in the corpus
    expected.to_csv(mined_file, index=False)
    with pytest.warns(UserWarning, match="again: m7"):
        execute_notebook("scores", **parameters, seed=1)
    pd.testing.assert_frame_equal(pd.read_csv(mined_file), expected)
