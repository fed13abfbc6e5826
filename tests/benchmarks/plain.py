"""Unoptimized reference implementations, for the tests and as baselines for `make bench`."""

import numpy as np
import torch
from sklearn.cluster import Birch
from sklearn.metrics import silhouette_score


@torch.inference_mode()
def compute_masked_logp(model, tokenizer, before, word, after):
    """Run one forward pass for each token of `word`, with that token and the word's later ones masked."""
    ids = tokenizer(f"{before} {word}{after}")["input_ids"]
    prefix_length = int(ids[0] in tokenizer.all_special_ids)
    start, end = (prefix_length + len(tokenizer.tokenize(text)) for text in (before, f"{before} {word}"))
    total = 0.0
    for position in range(start, end):
        row = ids[:position] + [tokenizer.mask_token_id] * (end - position) + ids[end:]
        total += model(torch.tensor([row])).logits[0, position].log_softmax(0)[ids[position]].item()
    return total


@torch.inference_mode()
def compute_causal_logp(model, tokenizer, before, continuation):
    ids = [tokenizer.bos_token_id, *tokenizer(f"{before} {continuation}", add_special_tokens=False)["input_ids"]]
    logps = model(torch.tensor([ids])).logits[0].log_softmax(1)
    start = 1 + len(tokenizer.tokenize(before))
    return sum(logps[position - 1, ids[position]].item() for position in range(start, len(ids)))


@torch.inference_mode()
def compute_coherence_weight(model, tokenizer, marked, target_count):
    """Run one forward pass on one text, whose last `target_count` spans are the verb and the argument."""
    encoding = tokenizer(marked.text, return_offsets_mapping=True, return_tensors="pt")
    starts, ends = encoding.pop("offset_mapping")[0].T
    states = model(**encoding).last_hidden_state[0]
    vectors = torch.stack([states[(starts < end) & (ends > start)].mean(0) for start, end in marked.spans])
    vectors = vectors / vectors.norm(dim=1, keepdim=True)
    return (vectors[:-target_count] @ vectors[-target_count:].T).mean().item()


def fit_birch(points, counts, threshold, every_occurrence, with_silhouette=True):
    """Return POM and silhouette, from every occurrence in shuffled order as in the paper, or from distinct contexts."""
    if every_occurrence:
        points, counts = points[np.random.default_rng(0).permutation(np.repeat(range(len(counts)), counts))], None
    labels = Birch(threshold=threshold, n_clusters=None).fit_predict(points)
    sizes = np.bincount(labels, counts)[np.unique(labels)]
    has_silhouette = with_silhouette and 1 < len(sizes) < len(points)
    return np.std(100 * sizes / sizes.sum()), silhouette_score(points, labels) if has_silhouette else 0
