"""Score a JSON job from standard input with minicons, in its virtual environment, and print the scores and time."""

import json
import sys
import time

from minicons import scorer


def score_rows(model, rows, batch_size):
    """Score in batches sorted by length. minicons disables gradients itself."""
    order, values = sorted(range(len(rows)), key=lambda row: len("".join(rows[row]))), {}
    for start in range(0, len(order), batch_size):
        batch = order[start : start + batch_size]
        prefixes, stimuli, suffixes = map(list, zip(*(rows[row] for row in batch), strict=True))
        is_masked = isinstance(model, scorer.MaskedLMScorer)
        options = {"suffix": suffixes, "PLL_metric": "within_word_l2r"} if is_masked else {"bos_token": True}
        batch_scores = model.conditional_score(prefixes, stimuli, reduction=lambda x: x.sum().item(), **options)
        values.update(zip(batch, batch_scores, strict=True))
    return [values[row] for row in range(len(rows))]


def measure_time(job):
    start_time = time.perf_counter()
    return job(), time.perf_counter() - start_time


if __name__ == "__main__":
    job = json.load(sys.stdin)
    scorer_class = scorer.MaskedLMScorer if job["predictor"] == "cloze" else scorer.IncrementalLMScorer
    model, load_seconds = measure_time(lambda: scorer_class(job["model"], "cpu"))
    median_rows = sorted(job["rows"], key=lambda row: len("".join(row)))[len(job["rows"]) // 2 :][:16]
    score_rows(model, median_rows[:2], 2)  # the first pass pages the weights in, and is not measure_time
    batch_size = min(
        [1, 2, 4, 8, 16], key=lambda batch_size: measure_time(lambda: score_rows(model, median_rows, batch_size))[1]
    )
    values, seconds = measure_time(lambda: score_rows(model, job["rows"], batch_size))
    print(json.dumps({"scores": values, "seconds": load_seconds + seconds, "batch": batch_size}))
