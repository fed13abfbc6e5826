"""Look up verbs in a table of POM, in any form or spelling, and rank them among verbs of similar frequency."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from metaphoricity.nlp.dictionary import PARTICLES
from metaphoricity.nlp.spans import extract_verb_words
from metaphoricity.nlp.spelling import get_forms_in_any_spelling, guess_other_spellings, make_verb_key
from metaphoricity.pom_index.clustering import MIN_OCCURRENCE_COUNT

POM_COLUMNS = ["pom", "pom_percentile"]
NEIGHBOUR_COUNT_RANGE = (20, 200)  # within these bounds, a quarter of the comparison verbs
_COUNT_COLUMNS = ["occurrences", "clusters", "contexts"]
_MODAL_FORMS = {"could", "would", "should", "might"}  # the entries *can* and *will* are the lexical verbs
_OBJECT_PRONOUNS = {"it", "me", "you", "him", "her", "us", "them", "someone", "somebody", "something", "sb", "sth"}


def look_up_verbs(verbs: Iterable[str], table: pd.DataFrame) -> pd.DataFrame:
    """Return a row of `table` for each lemma in `verbs`, in any letter case or spelling, with a new range index.

    A lemma that `table` lacks gets the status "unknown" and counts of 0.
    """
    verbs = list(verbs)
    table_by_key = table.set_index(table["verb"].map(make_verb_key)).groupby(level=0).head(1)
    rows = table_by_key.reindex(map(make_verb_key, verbs)).reset_index(drop=True)
    counts = rows[_COUNT_COLUMNS].fillna(0).astype(int)
    return rows.assign(verb=verbs, status=rows["status"].fillna("unknown"), **counts)


def add_pom(uses: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Return `uses` with the `pom`, `band`, `status` and `occurrences` that `table` has for each `verb`."""
    rows = look_up_verbs(uses["verb"], table).set_axis(uses.index)
    return uses.assign(**rows[["pom", "band", "status", "occurrences"]])


def format_status_counts(table: pd.DataFrame) -> str:
    """Count the rows of each `status`, the most frequent first, such as `1,200 ok, 3 sparse`."""
    return ", ".join(f"{count:,} {status}" for status, count in table["status"].value_counts().items())


def add_forms(verbs: pd.DataFrame) -> pd.DataFrame:
    """Return `verbs` with `forms`, the space-separated inflections of each verb's first word.

    The shipped lexicon has this column, so that a lookup does not load the inflection library.
    """
    heads = verbs["verb"].str.partition(" ")[0]
    forms_by_head = {head: get_forms_in_any_spelling(head) - {head} - _MODAL_FORMS for head in heads.unique()}
    return verbs.assign(forms=[" ".join(sorted(forms_by_head[head])) for head in heads])


def resolve_lemmas(raw_verbs: Iterable[str], verbs: pd.DataFrame) -> pd.DataFrame:
    """Return each raw verb's `lemma` in `verbs` (verb, occurrences), the runner-up as `also_form_of`, and `notes`.

    A word that is a lemma itself (*found*) resolves to it. Any other form resolves to the more frequent verb.
    """
    verbs = verbs if "forms" in verbs else add_forms(verbs)
    verbs = verbs.sort_values("occurrences", ascending=False, kind="stable")
    word_lists = [extract_verb_words(raw_verb) for raw_verb in raw_verbs]
    # Computing keys for the whole lexicon would dominate the run time, so only these initials are indexed.
    heads = {words[0] for words in word_lists if words}
    initials = {spelling[:1] for head in heads for spelling in {head, *guess_other_spellings(head)}}
    lemmas_by_key = _index_lemmas(verbs, initials)
    occurrences = dict(zip(verbs["verb"], verbs["occurrences"], strict=True))
    rows = [_resolve_words(words, lemmas_by_key, occurrences) for words in word_lists]
    return pd.DataFrame(rows, columns=["lemma", "also_form_of", "notes"], dtype="str")


def _index_lemmas(verbs: pd.DataFrame, initials: set[str]) -> dict[str, list[str]]:
    """Map the key of each form that starts with one of `initials` to its lemmas, an uninflected match first."""
    lemmas = verbs["verb"].tolist()
    lemmas_by_key = defaultdict(list)
    for lemma in lemmas:
        if lemma[:1] in initials:
            lemmas_by_key[make_verb_key(lemma)].append(lemma)
    for lemma, forms in zip(lemmas, verbs["forms"].fillna("").tolist(), strict=True):
        for form in forms.split():
            if form[:1] in initials:
                inflected_phrase = " ".join([form, *lemma.split()[1:]])
                lemmas_by_key[make_verb_key(inflected_phrase)].append(lemma)
    return lemmas_by_key


def _resolve_words(
    words: list[str], lemmas_by_key: Mapping[str, list[str]], occurrences: Mapping[str, int]
) -> tuple[str | None, str | None, str]:
    """Return the lemma, the runner-up and the note for the most specific phrase of `words` that has an entry."""
    phrase = next((phrase for phrase in _list_phrases(words) if make_verb_key(phrase) in lemmas_by_key), None)
    if phrase is None:
        return None, None, ""
    lemma, *alternatives = _rank_lemmas(lemmas_by_key[make_verb_key(phrase)], phrase, words, occurrences)
    word_count = sum(word not in _OBJECT_PRONOUNS for word in words)
    note = f"there is no entry for the phrase, so this is {lemma} alone" if len(phrase.split()) < word_count else ""
    return lemma, alternatives[0] if alternatives else None, note


def _rank_lemmas(lemmas: list[str], phrase: str, words: list[str], occurrences: Mapping[str, int]) -> list[str]:
    """Deduplicate `lemmas` and sort them, the most likely first. `phrase` is the part of `words` that matched."""
    lemmas = list(dict.fromkeys(lemmas))
    if PARTICLES.intersection(words[1:2]) or " " in phrase:  # *fell apart* is more likely *fall* than *fell*
        lemmas.sort(key=lambda lemma: -occurrences[lemma])
    return sorted(lemmas, key=lambda lemma: ("-" in lemma) != ("-" in phrase))  # *re-creating* is not *recreate*


def _list_phrases(words: list[str]) -> list[str]:
    """Return the entries that `words` may stand for, the most specific first. *Pick it up* gives *pick up*."""
    if not words:
        return []
    head, *rest = words
    prefixes = [" ".join(words[:length]) for length in range(len(words), 1, -1)]
    has_pronoun_object = bool(rest) and rest[0] in _OBJECT_PRONOUNS
    # A particle directly follows a pronoun object, and is the last word after any other object.
    particle_candidates = rest[1:2] if has_pronoun_object else rest[1:][-1:]
    return [*prefixes, *(f"{head} {word}" for word in particle_candidates if word in PARTICLES), head]


def add_percentiles(table: pd.DataFrame, comparison_verbs: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with `pom_percentile`, from 0 to 100, among the `comparison_verbs` nearest in frequency.

    Both frames have `pom` and `occurrences`. The percentile is missing for a verb that is sparse or has no POM above 0,
    and for all verbs if fewer than 20 comparison verbs have one.
    """
    peers = comparison_verbs[_is_comparable(comparison_verbs)].sort_values(["occurrences", "pom"])
    peer_frequencies, peer_poms = np.log(peers[["occurrences", "pom"]].to_numpy(float)).T
    neighbour_count = int(np.clip(len(peers) // 4, *NEIGHBOUR_COUNT_RANGE))
    percentiles = np.full(len(table), np.nan)
    if len(peers) >= neighbour_count:
        indices = np.flatnonzero(_is_comparable(table))
        log_values = np.log(table[["occurrences", "pom"]].to_numpy(float)[indices])
        for index, (frequency, pom) in zip(indices, log_values, strict=True):
            nearest = np.argsort(np.abs(peer_frequencies - frequency), kind="stable")[:neighbour_count]
            percentiles[index] = _compute_percentile(peer_frequencies[nearest] - frequency, peer_poms[nearest] - pom)
    return table.assign(pom_percentile=percentiles.round())


def _is_comparable(verbs: pd.DataFrame) -> pd.Series:
    return (verbs["occurrences"] >= MIN_OCCURRENCE_COUNT) & (verbs["pom"] > 0)


def _compute_percentile(frequency_differences: np.ndarray, pom_differences: np.ndarray) -> float:
    """Return a verb's percentile from its neighbours' differences in log frequency and log POM. A tie counts half.

    The linear trend among them is removed first. Otherwise the most frequent verbs, whose neighbours are all rarer,
    would rank lowest by frequency alone.
    """
    centred = frequency_differences - frequency_differences.mean()
    slope = centred @ pom_differences / (centred @ centred) if np.ptp(centred) else 0
    residual_differences = (pom_differences - slope * frequency_differences).round(9)
    return float(50 * (1 - np.sign(residual_differences).mean()))
