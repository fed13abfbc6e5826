"""Time each public function and users' notebook on a small and a large input, each in a new process.

The inputs are sampled anew, so no score is cached. Cached results derived from the datasets are reused.
Arguments select the jobs whose names contain them.
"""

import os
import shutil
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

import metaphoricity as mp
from metaphoricity.api import PREDICTORS
from metaphoricity.datasets.catalogue import fetch_running_text, load_dataset
from metaphoricity.utils.filesystem import CHECKOUT, get_data_directory

RNG = np.random.default_rng()
SMALL_MODELS = ["-p", "model", "distilbert/distilbert-base-uncased", "-p", "causal_model", "distilbert/distilgpt2"]
NO_MODELS = ["-p", "measures", "zipf,letters,concreteness,pom", "-p", "predictors", "frequency,abstractness"]


def measure_process(command, **options):
    """Run `command`. Return its seconds, and the peak memory in GB of it and its child processes."""
    with tempfile.TemporaryFile("w+") as log:
        start_time, peak, process = time.perf_counter(), 0, psutil.Popen(command, stderr=log, **options)
        while process.poll() is None:
            with suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in process_tree))
            with suppress(psutil.TimeoutExpired):
                process.wait(0.25)
        log.seek(0)
        assert not process.returncode, (command, log.read()[-2000:])
    return time.perf_counter() - start_time, peak / 1e9


def sample_items(size):
    """Return a CSV of VUAMC's literal verbs with twelve words on each side, each paired with another use's verb."""
    uses = load_dataset("literal_verbs")
    uses = uses[uses["word"].str.isalpha()].sample(size, replace=size > 10_000, random_state=RNG)
    competitor = pd.Series(np.roll(uses["word"], 1), uses.index)
    competitor = competitor.mask(competitor.str.lower() == uses["word"].str.lower(), "zigzagged")
    before, after = uses["left"].str.split().str[-12:].str.join(" "), uses["right"].str.split().str[:12].str.join(" ")
    columns = {"id": range(size), "before": before, "metaphorical": competitor, "literal": uses["word"], "after": after}
    table = pd.DataFrame({name: np.asarray(values) for name, values in columns.items()})
    return table.assign(original=RNG.choice(["metaphorical", "literal"], size)).to_csv(index=False)


def sample_measures(size):
    sides = {side: pd.DataFrame(RNG.normal(mean, 1, (size, 4))) for side, mean in [("met", 0.5), ("lit", 0)]}
    return pd.concat(sides, names=["condition", "id"]).set_axis(list("abcd"), axis=1).to_csv()


def sample_verbs(size):
    return "\n".join(RNG.choice(mp.pom()["verb"][lambda verb: verb.str.isalpha()], size))


def sample_sentences(size):
    uses = load_dataset("literal_verbs").sample(size, random_state=RNG)
    return "\n".join(uses["left"] + " " + uses["word"] + " " + uses["right"])


def sample_words(size):
    paragraphs = RNG.permutation(np.array(fetch_running_text().read_text("utf-8").split("\n\n"), dtype=object))
    cumulative_word_counts = np.cumsum([len(paragraph.split()) for paragraph in paragraphs])
    return "\n\n".join(paragraphs[: 1 + np.searchsorted(cumulative_word_counts, size)])


def build_python_command(code):
    return [sys.executable, "-c", f"import metaphoricity as mp; lines = open('input.txt').read().splitlines(); {code}"]


def build_notebook_command(name, parameter, *options):
    files = [CHECKOUT / "notebooks" / f"{name}.ipynb", "out.ipynb"]
    return [
        sys.executable,
        "-m",
        "papermill",
        *files,
        "-p",
        parameter,
        "input.txt",
        "-p",
        "results_folder",
        ".",
        *options,
    ]


SINGLE_PREDICTORS = [name for name in PREDICTORS if name != "combined"]
READ_ITEMS = "items = mp.read_items('input.txt'); "
MOCK_PREDICTIONS = "items.assign(predictor='any', score=items.index % 3 - 1, choice=items['original'].shift())"
JOBS = {
    "load_discourses": (build_python_command("mp.load_discourses()"), sample_items, [1000]),
    "read_items": (build_python_command(READ_ITEMS), sample_items, [10, 100_000]),
    **{
        f"predict {name}": (build_python_command(f"{READ_ITEMS}mp.predict(items, {name!r})"), sample_items, [10, 1000])
        for name in SINGLE_PREDICTORS
    },
    "predict combined": (build_python_command(f"{READ_ITEMS}mp.predict(items, 'combined')"), sample_items, [2, 20]),
    "measure": (build_python_command(f"{READ_ITEMS}mp.measure(items)"), sample_items, [10, 500]),
    "match": (
        build_python_command("mp.match('input.txt', list('abcd'), len(lines) // 10)"),
        sample_measures,
        [20, 1000, 10_000],
    ),
    "evaluate": (
        build_python_command(f"{READ_ITEMS}mp.evaluate({MOCK_PREDICTIONS}, items)"),
        sample_items,
        [10, 10_000],
    ),
    "pom": (build_python_command("mp.pom(lines)"), sample_verbs, [1, 100_000]),
    "verb_contexts": (build_python_command("mp.verb_contexts('input.txt')"), sample_words, [1000, 300_000]),
    "pom on a corpus": (build_python_command("mp.pom(corpus='input.txt')"), sample_words, [1000, 300_000]),
    "novelty": (build_python_command("mp.novelty(lines)"), sample_sentences, [1, 300]),
    "metaphors": (
        build_python_command("import pathlib; mp.metaphors(pathlib.Path('input.txt'))"),
        sample_words,
        [1000, 50_000],
    ),
    "notebook 30": (build_notebook_command("30_your_stimuli", "stimuli_file", *SMALL_MODELS), sample_items, [10, 200]),
    "notebook 30 with no model": (
        build_notebook_command("30_your_stimuli", "stimuli_file", *NO_MODELS),
        sample_items,
        [10, 10_000],
    ),
    "notebook 31": (build_notebook_command("31_your_verbs", "verbs_file"), sample_verbs, [10, 100_000]),
    "notebook 32": (build_notebook_command("32_your_corpus", "corpus"), sample_words, [1000, 300_000]),
    "notebook 33": (build_notebook_command("33_your_text", "texts"), sample_words, [1000, 50_000]),
}

if __name__ == "__main__":
    for job, (command, sample_input, sizes) in JOBS.items():
        if sys.argv[1:] and not any(pattern in job for pattern in sys.argv[1:]):
            continue
        unit = sample_input.__name__.removeprefix("sample_")
        for size in sizes:
            with tempfile.TemporaryDirectory() as directory:
                score_caches = shutil.ignore_patterns("models.*", "tagging.*", "corpora.*")
                shutil.copytree(get_data_directory() / "cache", Path(directory, "cache"), ignore=score_caches)
                Path(directory, "raw").symlink_to(get_data_directory() / "raw")
                Path(directory, "input.txt").write_text(sample_input(size), "utf-8")
                options = {"cwd": directory, "env": os.environ | {"METAPHORICITY_DATA": directory}}
                seconds, peak = measure_process(command, **options)
            print(f"{job}, {size:,} {unit}: {seconds:.1f} s, {peak:.2f} GB", flush=True)
