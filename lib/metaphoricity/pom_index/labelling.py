"""Rebuild the items that the labelling model judged against WordNet's senses."""

from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from metaphoricity.pom_index.experiments import iterate_candidate_senses

USES_PER_VERB = 3
REPEATED_SHARE = 0.25
TRIAL_USE_COUNT = 300


class _Task(NamedTuple):
    task: str
    id: str
    verb: str
    listed: list[str]
    item: str


def build_labelling_tasks(metaphors: pd.DataFrame, tagged_uses: pd.DataFrame, senses: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each `task` and use, with the names of the senses `listed` and the `item` shown to the labeller.

    The task `first` has a sample of `metaphors`, and `second` repeats a quarter of it. The trials `present`, `hidden`
    and `neighbours hidden` have SemCor's `tagged_uses`, and are named for what was removed from the list: nothing,
    the true sense, or every sense of its verb group or semantic field.
    """
    sampled_uses = metaphors.sample(frac=1, random_state=0).groupby("verb").head(USES_PER_VERB)
    # At most one use per verb, so that the most frequent verbs do not dominate the trials.
    trial_uses = tagged_uses[tagged_uses["verb"].isin(sampled_uses["verb"])]
    trial_uses = trial_uses.sample(frac=1, random_state=0).drop_duplicates("verb").sample(frac=1, random_state=1)
    tasks = [*_iterate_metaphor_tasks(sampled_uses, senses), *_iterate_trial_tasks(trial_uses, senses)]
    return pd.DataFrame(tasks, columns=_Task._fields)


def _iterate_metaphor_tasks(uses: pd.DataFrame, senses: pd.DataFrame) -> Iterator[_Task]:
    repeated_ids = set(uses["id"].sample(frac=REPEATED_SHARE, random_state=1))
    for use, candidates in zip(uses.to_dict("records"), iterate_candidate_senses(uses, senses), strict=True):
        yield _build_task("first", use, candidates)
        if use["id"] in repeated_ids:
            yield _build_task("second", use, candidates)


def _iterate_trial_tasks(uses: pd.DataFrame, senses: pd.DataFrame) -> Iterator[_Task]:
    """Alternate between listing and hiding the true sense. Skip a use that has no sense outside its neighbours."""
    use_count = 0
    for use, candidates in zip(uses.to_dict("records"), iterate_candidate_senses(uses, senses), strict=True):
        true_sense = candidates[candidates["sense"] == use["sense"]]
        is_neighbour = candidates["field"].isin(true_sense["field"]) | candidates["group"].isin(true_sense["group"])
        if true_sense.empty or is_neighbour.all():
            continue
        if use_count % 2 == 0:
            yield _build_task("present", use, candidates)
        else:
            yield _build_task("hidden", use, candidates.drop(true_sense.index))
            yield _build_task("neighbours hidden", use, candidates[~is_neighbour])
        use_count += 1
        if use_count == TRIAL_USE_COUNT:
            return


def _build_task(task: str, use: dict[str, str], senses: pd.DataFrame) -> _Task:
    """Number the `senses` consecutively, since a gap in WordNet's numbering would reveal a hidden sense."""
    lines = [f"{use['left']} [[{use['word']}]] {use['right']}".strip()]
    for number, sense in enumerate(senses.itertuples(), 1):
        entry = f"{sense.verb} {sense.phrase}".strip()
        example = f' "{sense.example}"' if sense.example else ""
        lines.append(f"{number}. {entry} ({sense.synonyms}): {sense.gloss}{example}")
    return _Task(task, use["id"], use["verb"], list(senses["sense"]), "\n".join(lines))
