"""Piccirilli & Schulte im Walde's 1,000 discourses and their crowd judgements."""

import re
from difflib import get_close_matches
from pathlib import Path

import pandas as pd

from metaphoricity.datasets import sources
from metaphoricity.nlp.spans import WORD, find_differing_words

_FILE_PREFIX = "discourse-met-lit/"
_SLOT = "[...]"
_LABELS = {"met": "metaphorical", "lit": "literal"}
_MIN_REGULAR_JUDGEMENT_COUNT = 20  # the paper excludes workers with fewer judgements
# Two items' votes are filed under another item of the same pair: (filed id, literal candidate) -> correct id.
_CORRECTED_IDS = {("d341", "discussed the idea"): "d18", ("d88", "may have saturated the market"): "d688"}
_LEADING_COLUMNS = ["id", "before", "metaphorical", "literal", "after", "pair", "original", "human", "vote_share"]


def read_votes() -> pd.DataFrame:
    """Return the dataset "votes" of `catalogue`."""
    return _read_corrected_votes()[["id", "worker", "vote", "regular", "filed_under"]]


def read_discourses() -> pd.DataFrame:
    """Return the dataset "items" of `catalogue`.

    `pair` and `original` come from the study set, because the vote file is wrong for d816.
    """
    study, votes = _read_table("5a").set_index("id"), _read_corrected_votes()
    items = votes.groupby("id")[["metaphorical", "literal"]].first().reindex(study.index)
    items["original"] = study["Original.Expression"].map(_LABELS)

    paragraphs = _read_paragraphs([sources.fetch_file(name) for name in sources.list_file_names(f"{_FILE_PREFIX}2.")])
    prefixes = _read_table("8").set_index("id")["Discourse"].str.rsplit(_SLOT, n=1).str[0].map(_clean_text)
    alignments = [
        align_with_paragraph(prefixes[id_], item[item["original"]], item["metaphorical"], item["literal"], paragraphs)
        for id_, item in items.iterrows()
    ]
    items[["before", "after", "verbatim"]] = pd.DataFrame(alignments, index=items.index)

    items["pair"] = study["Expression.Met"] + " / " + study["Expression.Lit"]
    items[["verb_metaphorical", "verb_literal", "argument", "relation"]] = list(map(_parse_pair, items["pair"]))
    items["human"] = _read_table("5b").set_index("id")["Expression.MetLit"].map(_LABELS)
    regular_votes = votes[votes["regular"]]
    items["vote_share"] = regular_votes["vote"].eq("metaphorical").groupby(regular_votes["id"]).mean()
    ratings = _flag_regular_workers(_read_table("3"))
    items["discourse_rating"] = ratings[ratings["regular"]].groupby("id")["Category.MetLit"].mean()
    items = items.reset_index()
    return items[_LEADING_COLUMNS + [column for column in items if column not in _LEADING_COLUMNS]]


def _read_table(file_number: str) -> pd.DataFrame:
    [name] = sources.list_file_names(f"{_FILE_PREFIX}{file_number}.")
    table = pd.read_csv(sources.fetch_file(name), sep="\t", keep_default_na=False)
    return table.rename(columns={"DiscourseId": "id", "WorkerId": "worker"})


def _flag_regular_workers(judgements: pd.DataFrame) -> pd.DataFrame:
    judgement_counts = judgements.groupby("worker")["id"].transform("size")
    return judgements.assign(regular=judgement_counts >= _MIN_REGULAR_JUDGEMENT_COUNT)


def _read_corrected_votes() -> pd.DataFrame:
    votes = _read_table("4").rename(columns={"Input.Expression.Met": "metaphorical", "Input.Expression.Lit": "literal"})
    ids = [_CORRECTED_IDS.get((id_, literal), id_) for id_, literal in zip(votes["id"], votes["literal"], strict=True)]
    votes = votes.assign(filed_under=votes["id"], id=ids, vote=votes["Expression.MetLit"].map(_LABELS))
    return _flag_regular_workers(votes)


def _parse_pair(pair: str) -> tuple[str, str, str, str]:
    """Return both verbs, the argument and its relation.

    The argument is the word that the two expressions share. It is a subject if it comes first (*colour harmonise*).
    """
    (first, second), (literal_first, literal_second) = map(str.split, pair.split(" / "))
    if first == literal_first:
        return second, literal_second, first, "subject"
    return first, literal_first, second, "object"


def _clean_text(text: str) -> str:
    """Remove the corpus's stray sentence tags and repeated whitespace."""
    return " ".join(re.sub("</?s>", " ", text).split())


def _extract_letters(text: str) -> str:
    # Digits are excluded because the paragraphs have footnote numbers that the prefixes lack.
    return re.sub("[^A-Za-z]", "", text).lower()


def _read_paragraphs(files: list[Path]) -> dict[str, str]:
    lines = (line for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return {_extract_letters(paragraph): paragraph for paragraph in map(_clean_text, lines)}


def align_with_paragraph(
    prefix: str, original: str, metaphorical: str, literal: str, paragraphs: dict[str, str]
) -> tuple[str, str, bool]:
    """Return the text before and after the expression, and whether the writer's words were exactly `original`.

    `original` is the candidate that the writer chose. `paragraphs` holds the source paragraphs, keyed by their letters.
    """
    prefix_letters = _extract_letters(prefix)
    [paragraph] = [text for letters, text in paragraphs.items() if letters.startswith(prefix_letters)]
    prefix_end = list(re.finditer("[A-Za-z]", paragraph))[len(prefix_letters) - 1].end()
    remainder = paragraph[prefix_end:]
    if exact_match := re.match(rf"[^A-Za-z]*{re.escape(original)}(?!\w)", remainder, re.IGNORECASE):
        return prefix, remainder[exact_match.end() :].strip(), True

    # An auxiliary often both ends the prefix and starts the candidates, so it is removed from the prefix.
    words = original.split()
    for word_count in range(len(words) - 1, 0, -1):
        if overlap := re.search(rf"(?<!\w){re.escape(' '.join(words[:word_count]))}$", prefix, re.IGNORECASE):
            prefix, remainder = prefix[: overlap.start()].rstrip(), overlap[0] + remainder
            break
    metaphorical_spans, literal_spans = find_differing_words(metaphorical, literal)
    verb_start, verb_end = (literal_spans if original == literal else metaphorical_spans)[0]
    expression_end = _find_paraphrase_end(original, original[verb_start:verb_end], remainder)
    return prefix, remainder[expression_end:].strip(), False


def _find_paraphrase_end(expression: str, verb: str, text: str) -> int:
    """Return the offset in `text` after `verb`, the expression's last word, and its directly following words."""
    unmatched_words = WORD.findall(expression.lower())
    required_words, end = {verb.lower(), unmatched_words[-1]}, 0
    for word in WORD.finditer(text):
        matches = get_close_matches(word[0].lower(), unmatched_words, n=1, cutoff=0.85)
        if not required_words and (not matches or text[end : word.start()].strip()):
            break
        if matches:
            unmatched_words.remove(matches[0])
            required_words.discard(matches[0])
            end = word.end()
    if required_words:
        raise ValueError(f"expression={expression!r} is not in its source paragraph.")
    return end
