"""Time each job against a baseline implementation, on the real data, and check that the results agree.

Both sides have all cores and an empty cache. Loading a model counts, and importing a library does not.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import plain
import spacy
import torch
import transformers
from notebook_loader import load_definitions
from sizes import measure_process
from threadpoolctl import threadpool_limits

import metaphoricity as mp
from metaphoricity.choice import coherence
from metaphoricity.choice.probability import DEFAULT_CAUSAL_MODEL, DEFAULT_MASKED_MODEL
from metaphoricity.datasets import shipped
from metaphoricity.datasets.catalogue import fetch_running_text, load_dataset
from metaphoricity.models import network, packing
from metaphoricity.models.onednn import apply_linear, has_bfloat16, has_onednn
from metaphoricity.models.tagger import Tagger, run_tagger
from metaphoricity.nlp.spans import fill_slot, find_differing_words
from metaphoricity.pom_index.clustering import PAPER_CUTOFFS, iterate_verb_contexts
from metaphoricity.pom_index.counts import select_verbs
from metaphoricity.pom_index.selection import THRESHOLDS
from metaphoricity.pom_index.vectors import train_vectors
from metaphoricity.tagging.evaluation import Calibration
from metaphoricity.tagging.words import group_sentences, tokenize_passages
from metaphoricity.utils.stats import compute_spearman

ITEM_COUNT, CORPUS_BYTES, TAGGED_BYTES, SEED = 128, 4_000_000, 120_000, 11
SIDES = ["metaphorical", "literal"]


def measure_time(job):
    """Return the result of `job()` and its seconds, with an empty data directory."""
    original_environment = dict(os.environ)
    with tempfile.TemporaryDirectory() as data_directory:
        os.environ["METAPHORICITY_DATA"], start_time = data_directory, time.perf_counter()
        result = job(), time.perf_counter() - start_time
    os.environ.clear()
    os.environ.update(original_environment)
    return result


def print_result(job, seconds, baseline_seconds, remark):
    print(f"{job}: {seconds:.1f} s against {baseline_seconds:.1f} s, {baseline_seconds / seconds:.2f}x; {remark}")


@contextmanager
def count_flops():
    """Yield a list that collects the FLOP count of each linear layer call. Other operations are negligible."""
    counts = []

    def record_flops(module, inputs, output):
        if type(module).__name__ in ("Linear", "Conv1D"):
            counts.append(2 * inputs[0].numel() * output.shape[-1])

    with torch.nn.modules.module.register_module_forward_hook(record_flops):
        yield counts


def measure_peak_gflops():
    """Return the throughput of one large matrix product, with the faster of MKL and oneDNN."""
    pair = torch.randn(2, 3200, 3200)
    functions = [torch.nn.functional.linear, apply_linear] if has_onednn() else [torch.nn.functional.linear]
    seconds = min(measure_time(partial(function, *pair, None))[1] for function in functions for _ in range(5))
    return 2 * 3200**3 / seconds / 1e9


def time_predictor(items, predictor):
    with count_flops() as flops:
        scored, seconds = measure_time(lambda: mp.predict(items, predictor))
    return scored, seconds, f"{sum(flops) / seconds / 1e9:.0f} of {measure_peak_gflops():.0f} GFLOP/s"


def sample_items():
    """Sample items whose candidates differ in one word and follow a space, as minicons requires."""
    items = mp.load_discourses()
    is_single_word = [
        sum(map(len, find_differing_words(item.metaphorical, item.literal))) == 2
        and fill_slot(item.before, "x")[0][-2:] == " x"
        for item in items.itertuples()
    ]
    return items[is_single_word].sample(ITEM_COUNT, random_state=SEED)


def benchmark_log_probabilities(predictor, model):
    items, rows = sample_items(), []
    for item in items.itertuples():
        for side, [(start, end)] in zip(SIDES, find_differing_words(item.metaphorical, item.literal), strict=True):
            text, offset = fill_slot(item.before, getattr(item, side), item.after)
            around = text[: offset + start].strip(), text[offset + start : offset + end], text[offset + end :].strip()
            rows.append(around if predictor == "cloze" else (item.before, getattr(item, side), ""))
    job = json.dumps({"predictor": predictor, "model": model, "rows": rows})
    command = [sys.argv[1], Path(__file__).with_name("with_minicons.py")]
    baseline = json.loads(subprocess.run(command, input=job, text=True, stdout=subprocess.PIPE, check=True).stdout)
    scored, seconds, speed = time_predictor(items, predictor)
    gap = np.abs(scored[[f"logp_{side}" for side in SIDES]].to_numpy().ravel() - baseline["scores"]).max()
    print_result(predictor, seconds, baseline["seconds"], f"its best batch {baseline['batch']}; gap {gap:.0e}; {speed}")
    assert gap < 1e-3
    if has_bfloat16(network.resolve_device("auto")):
        bfloat16_scored, seconds = measure_time(lambda: mp.predict(items, predictor, precision="bfloat16"))
        same = (bfloat16_scored["choice"] == scored["choice"]).mean()
        gap = (bfloat16_scored["score"] - scored["score"]).abs().max()
        remark = f"{same:.1%} of choices as in float32; gap {gap:.2f}"
        print_result(f"{predictor} in bfloat16", seconds, baseline["seconds"], remark)
        assert same >= 0.98


def benchmark_coherence():
    items = sample_items()
    spacy.load("en_core_web_sm")  # both sides need the parse, and neither pays for its first import

    def run_baseline():
        name = DEFAULT_MASKED_MODEL
        parts = transformers.AutoModel.from_pretrained(name).eval(), transformers.AutoTokenizer.from_pretrained(name)
        return np.reshape(
            [plain.compute_coherence_weight(*parts, *text) for text in coherence.mark_coherence_spans(items)], (-1, 2)
        )

    scored, seconds, speed = time_predictor(items, "coherence")
    weights, baseline_seconds = measure_time(run_baseline)
    same = ((weights[:, 0] > weights[:, 1]) == (scored["choice"] == "metaphorical")).sum()
    print_result("coherence", seconds, baseline_seconds, f"{same} of {ITEM_COUNT} choices the same; {speed}")
    assert same == ITEM_COUNT


def benchmark_pom():
    counts = load_dataset("bnc_counts")  # on the reference corpus, the baseline would not finish one common verb
    vectors = train_vectors(counts)
    candidates = sorted(set(load_dataset("metaphors")["verb"]) & set(counts["verb"]))
    verb_counts = select_verbs(counts, list(np.random.default_rng(SEED).choice(candidates, 100, replace=False)))
    table, seconds = measure_time(lambda: mp.pom(counts=verb_counts, vectors=vectors, cutoffs=PAPER_CUTOFFS))
    verbs = [(verb.points, verb.counts) for verb in iterate_verb_contexts(verb_counts, vectors)]
    threshold = table["threshold"][0]

    trials = [(*verb, trial_threshold) for verb in verbs for trial_threshold in THRESHOLDS]
    _, loop_seconds = measure_time(lambda: [plain.fit_birch(*trial, False) for trial in trials])
    print(f"POM in a plain loop, with no intervals: {loop_seconds:.1f} s, {loop_seconds / seconds:.1f}x")

    with multiprocessing.get_context("spawn").Pool(initializer=limit_threads) as pool:
        fits = pool.starmap(plain.fit_birch, [(*verb, threshold, True, False) for verb in verbs], 1)
        baseline_seconds, completed_count = time_birch_trials(pool, trials, timeout=21 * seconds)
    has_pom = table["pom"].notna().to_numpy()
    rho = compute_spearman(table["pom"][has_pom], np.array(fits)[has_pom, 0])
    remark = f"rho {rho:.3f} at threshold {threshold}"
    if completed_count < len(trials):
        remark = f"a lower bound, as the baseline timed out after {completed_count} of {len(trials)} fits; {remark}"
    print_result("POM, 100 verbs", seconds, baseline_seconds, remark)
    assert rho >= 0.95


def time_birch_trials(pool, trials, timeout):
    """Fit each trial on every occurrence. Return the seconds, and how many fits completed within `timeout`."""
    start_time = time.perf_counter()
    tasks = [pool.apply_async(plain.fit_birch, (*trial, True)) for trial in trials]
    for task in tasks:
        task.wait(max(0, start_time + timeout - time.perf_counter()))
    return time.perf_counter() - start_time, sum(task.ready() and task.successful() for task in tasks)


def limit_threads():
    threadpool_limits(1)


def benchmark_lexicon():
    """Compute POM from the reference counts in a subprocess, so that its memory can be measured."""
    script = "import metaphoricity as mp; from metaphoricity.datasets.catalogue import load_dataset\n"
    script += "mp.pom(corpus=load_dataset('counts'), cutoffs=(1, 3))"
    (seconds, peak), _ = measure_time(lambda: measure_process([sys.executable, "-c", script]))
    print(f"POM for all verbs of the reference corpus: {seconds:.0f} s and {peak:.2f} GB")


def sample_texts():
    """Return a corpus name and shuffled texts: files of the mirror's OANC if present, or else chunks of Brown."""
    archives = list(Path(os.environ.get("METAPHORICITY_MIRROR", "")).glob("oanc/*.tar.gz"))
    if archives:
        with tarfile.open(archives[0]) as tar:
            texts = [tar.extractfile(entry).read().decode() for entry in tar if entry.isfile()]
    else:
        brown = fetch_running_text().read_text("utf-8")
        texts = [brown[start : start + 20_000] for start in range(0, len(brown), 20_000)]
    np.random.default_rng(SEED).shuffle(texts)
    return "OANC" if archives else "Brown", texts[: np.searchsorted(np.cumsum(list(map(len, texts))), CORPUS_BYTES)]


def benchmark_contexts():
    name, texts = sample_texts()
    notebook = load_definitions("14_running_text")
    with tempfile.TemporaryDirectory() as directory:
        for number, text in enumerate(texts):
            Path(directory, f"{number}.txt").write_text(text, "utf-8")
        _, seconds = measure_time(lambda: mp.verb_contexts(directory))
    paragraphs = [" ".join(part.split()) for text in texts for part in text.split("\n\n") if part.strip()]
    _, baseline_seconds = measure_time(
        lambda: list(map(notebook.extract_bare_triples, spacy.load("en_core_web_sm").pipe(paragraphs)))
    )
    scored = notebook.compare_with_gold(load_dataset("treebank")).query("gold == 'gold tree'").groupby("extraction")
    f1 = {
        extraction: notebook.compute_f1(rows["extracted_count"], rows["gold_count"], rows["matched_count"])
        for extraction, rows in scored
    }
    words = sum(len(text.split()) for text in texts)
    print_result(
        f"contexts, {words:,} words of {name}",
        seconds,
        baseline_seconds,
        f"F1 {f1['ours']:.3f} against {f1['bare spaCy']:.3f}",
    )
    assert f1["ours"] >= f1["bare spaCy"]


def benchmark_tagging():
    """The baseline gets presplit sentences and its best batch size. Its untrained head does not affect the time."""
    name, texts = sample_texts()
    texts = [text[: TAGGED_BYTES // 20] for text in texts]
    texts = texts[: np.searchsorted(np.cumsum(list(map(len, texts))), TAGGED_BYTES)]
    words, seconds = measure_time(lambda: mp.metaphors(texts))

    spans = words.groupby(["text", "sentence"]).agg(start=("start", "min"), end=("end", "max"))
    sentences = [" ".join(texts[text][start : end + 1].split()) for (text, _), start, end in spans.itertuples()]
    baseline, load_seconds = measure_time(
        lambda: transformers.pipeline("token-classification", "FacebookAI/roberta-base")
    )
    trial = sentences[:: len(sentences) // 48]
    batch = min([1, 4, 16], key=lambda size: measure_time(partial(baseline, trial, batch_size=size))[1])
    _, baseline_seconds = measure_time(lambda: baseline(sentences, batch_size=batch))

    tokenized = group_sentences(tokenize_passages(trial))
    float32_tagger, expected_logits = Tagger.load(shipped.TAGGER).eval(), []
    with torch.no_grad():
        for window in packing.make_windows(float32_tagger.tokenizer, tokenized):
            expected_logits += float32_tagger(*packing.pack_batches([window], 1)).logits.tolist()
    probability = Calibration(**shipped.read_calibration()).probability
    gap = np.abs(probability(run_tagger(tokenized, shipped.TAGGER)[0]) - probability(np.array(expected_logits))).max()
    remark = f"its best batch {batch}; probabilities within {gap:.0e} of float32"
    print_result(f"tagging, {len(words):,} words of {name}", seconds, load_seconds + baseline_seconds, remark)
    assert gap < 0.1


JOBS = {
    "cloze": lambda: benchmark_log_probabilities("cloze", DEFAULT_MASKED_MODEL),
    "causal": lambda: benchmark_log_probabilities("causal", DEFAULT_CAUSAL_MODEL),
    "coherence": benchmark_coherence,
    "contexts": benchmark_contexts,
    "lexicon": benchmark_lexicon,
    "pom": benchmark_pom,
    "tagging": benchmark_tagging,
}

if __name__ == "__main__":
    sys.stdout.reconfigure(line_buffering=True)
    for attribute in ("BertForMaskedLM", "GPT2LMHeadModel", "RobertaModel", "AutoTokenizer", "pipeline"):
        getattr(transformers, attribute)  # transformers imports these on first use
    for job in sys.argv[2:] or JOBS:
        JOBS[job]()
