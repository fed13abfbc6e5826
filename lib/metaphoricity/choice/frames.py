"""A pair's bias: a model's preference for one verb in template sentences (frames), built from the lemmas alone."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from metaphoricity.nlp.dictionary import inflect_verb
from metaphoricity.nlp.spelling import make_verb_key
from metaphoricity.pom_index.counts import select_verbs
from metaphoricity.stimuli.sentence_pairs import SIDES

type Frame = tuple[str, str, str, str]  # before, metaphorical, literal, after
type Predictor = Callable[[pd.DataFrame], pd.DataFrame]

# (text before the slot, candidate template) by the noun's relation. They have no topic, and take a verb's base form.
_NEUTRAL_TEMPLATES = {
    "object": [
        ("They began to", "{verb} the {noun}"),
        ("It is not easy to", "{verb} {noun}"),
        ("She did not", "{verb} her {noun}"),
        ("This is likely to", "{verb} the {noun}"),
        ("You can", "{verb} a {noun}"),
        ("People often", "{verb} their {noun}"),
    ],
    "subject": [
        ("The", "{noun} began to {verb}"),
        ("This", "{noun} does not {verb}"),
        ("I think that the", "{noun} will {verb}"),
        ("Such a", "{noun} can {verb}"),
        ("But the", "{noun} did {verb}"),
        ("Their", "{noun} seems to {verb}"),
    ],
}
_CORPUS_FRAMES_PER_VERB = 6
_LEMMAS = ["verb_metaphorical", "verb_literal", "argument", "argument_literal", "relation"]


def estimate_pair_bias(items: pd.DataFrame, predictor: Predictor, counts: pd.DataFrame | None = None) -> np.ndarray:
    """Return the mean score of `predictor` over each item's frames, or NaN for an item with none.

    The frames are neutral or, with `counts`, built from the two verbs' most frequent contexts.
    """
    group_ids = items.groupby(_LEMMAS, sort=False).ngroup()
    lemma_rows = items.loc[~group_ids.duplicated(), _LEMMAS].to_numpy()
    contexts_by_verb = None if counts is None else _group_transitive_contexts(counts, set(lemma_rows[:, :2].ravel()))
    rows = []
    for group_id, (*verbs, metaphorical_noun, literal_noun, relation) in enumerate(lemma_rows):
        frames = _build_frames(verbs, [metaphorical_noun, literal_noun], relation, contexts_by_verb)
        rows += [(group_id, *frame) for frame in frames]
    if not rows:
        return np.full(len(items), np.nan)
    frame_items = pd.DataFrame(rows, columns=["group_id", "before", *SIDES, "after"]).reset_index(names="id")
    mean_scores = predictor(frame_items)["score"].groupby(frame_items["group_id"]).mean()
    return mean_scores.reindex(group_ids).to_numpy()


def _group_transitive_contexts(counts: pd.DataFrame, verbs: set[str]) -> dict[str, pd.DataFrame]:
    """Return the rows of `counts` that have both a subject and an object, by verb key."""
    contexts = select_verbs(counts, verbs).query("subject != '' and object != ''")
    return dict(list(contexts.groupby(contexts["verb"].map(make_verb_key))))


def _build_frames(
    verbs: Sequence[str], nouns: Sequence[str], relation: str, contexts_by_verb: dict[str, pd.DataFrame] | None
) -> list[Frame]:
    """Return one pair's frames, or none if its candidates are identical. `verbs` and `nouns` follow `SIDES`."""
    if not relation:  # no argument was parsed, so use a placeholder object
        nouns, relation = ["thing", "thing"], "object"
    nouns = [nouns[0] or nouns[1], nouns[1] or nouns[0]]
    if (verbs[0], nouns[0]) == (verbs[1], nouns[1]):
        return []
    if contexts_by_verb is not None:
        return _build_corpus_frames(verbs, nouns, relation, contexts_by_verb)
    return [(before, *_fill_template(template, verbs, nouns), "") for before, template in _NEUTRAL_TEMPLATES[relation]]


def _build_corpus_frames(
    verbs: Sequence[str], nouns: Sequence[str], relation: str, contexts_by_verb: dict[str, pd.DataFrame]
) -> list[Frame]:
    """Return past-tense transitive clauses, with the other argument taken from each verb's contexts in turn."""
    past_forms = [" ".join([inflect_verb(head, "VBD")[0], *particles]) for head, *particles in map(str.split, verbs)]
    coarguments = []
    for verb, noun in zip(verbs, nouns, strict=True):
        if (contexts := contexts_by_verb.get(make_verb_key(verb))) is not None:
            coarguments += _select_coarguments(contexts, relation, noun)
    if relation == "object":
        candidates = _fill_template("{verb} the {noun}", past_forms, nouns)
        return [(f"The {subject}", *candidates, ".") for subject in coarguments]
    candidates = _fill_template("{noun} {verb}", past_forms, nouns)
    return [("The", *candidates, f"the {direct_object}.") for direct_object in coarguments]


def _fill_template(template: str, verbs: Sequence[str], nouns: Sequence[str]) -> tuple[str, str]:
    return template.format(verb=verbs[0], noun=nouns[0]), template.format(verb=verbs[1], noun=nouns[1])


def _select_coarguments(contexts: pd.DataFrame, relation: str, noun: str) -> list[str]:
    """Return the top nouns in the role other than `relation`, by their count with `noun` and then by total count."""
    other_relation = "subject" if relation == "object" else "object"
    counts = pd.DataFrame(
        {"with_noun": contexts["count"].where(contexts[relation] == noun, 0), "total": contexts["count"]}
    )
    totals = counts.groupby(contexts[other_relation]).sum()
    return list(totals.nlargest(_CORPUS_FRAMES_PER_VERB, ["with_noun", "total"]).index)
