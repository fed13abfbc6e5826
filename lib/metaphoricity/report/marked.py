"""Write a user's texts as pages with their metaphors marked, and a concordance that links to them."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from metaphoricity.report.layout import fill_template
from metaphoricity.utils.filesystem import write_text

CONCORDANCE = "concordance.html"
MAX_CONCORDANCE_ROWS = 5000
# The minimum novelty of each highlight strength.
STRENGTHS = {"conventional": -1.0, "less usual": 0.1, "fresh": 0.3}
_COLUMN_LABELS = {
    "left": "Before",
    "word": "Word",
    "right": "After",
    "freshness": "Freshness",
    "novelty": "Novelty",
    "metaphoricity": "Probability",
    "text": "Text",
}
_FILTER_LABELS = {"word_class": "Word class", "group": "Group"}


def write_pages(
    texts: Mapping[str, str], metaphors: pd.DataFrame, output_directory: Path, notice: str = ""
) -> dict[str, str]:
    """Write a page for each of `texts`, and return its URL relative to `output_directory`, keyed by text id.

    `metaphors` needs the columns `text`, `start`, `end`, `metaphoricity` and `novelty`. Files are numbered, because
    an id may not be a valid file name. `notice` is displayed at the top of each page.
    """
    urls = {text_id: f"texts/{number}.html" for number, text_id in enumerate(texts, 1)}
    strengths = np.searchsorted(list(STRENGTHS.values()), metaphors["novelty"], "right") - 1
    marks_by_text = dict(iter(metaphors.assign(strength=strengths).sort_values("start").groupby("text")))
    for text_id, text in texts.items():
        segments, offset = [], 0
        for mark in marks_by_text.get(text_id, pd.DataFrame()).itertuples():
            segments.append((text[offset : mark.start], text[mark.start : mark.end], mark))
            offset = mark.end
        page = {
            "title": text_id,
            "notice": notice,
            "segments": segments,
            "remainder": text[offset:],
            "strengths": list(STRENGTHS),
        }
        write_text(output_directory / urls[text_id], fill_template("marked.html.j2", page))
    return urls


def write_concordance(
    metaphors: pd.DataFrame, urls: Mapping[str, str], output_directory: Path, notice: str = ""
) -> None:
    """Write `CONCORDANCE`, a searchable table of the `MAX_CONCORDANCE_ROWS` freshest metaphors.

    `metaphors` is the result of `rank_by_freshness` and `add_context`, and `urls` that of `write_pages`.
    """
    rows = metaphors.sort_values("freshness", ascending=False, kind="stable").head(MAX_CONCORDANCE_ROWS)
    rows["link"] = [f"{urls[text_id]}#at{start}" for text_id, start in zip(rows["text"], rows["start"], strict=True)]
    filter_fields = [field for field in _FILTER_LABELS if field in rows]
    rows = rows[[*_COLUMN_LABELS, *filter_fields, "lemma", "link"]].astype(dict.fromkeys(filter_fields, "str"))
    browser = {
        "kind": "concordance",
        "intro": f"The freshest {len(rows):,} of {len(metaphors):,} metaphors. Novelty runs from −1 to 1. Freshness "
        "is novelty rescaled to run from 0 to 1, times the probability of being a metaphor. "
        "A heading sorts, and a word links to its position in the text.",
        "noun": "metaphors",
        "search": {"label": "Word, phrase or text", "fields": ["lemma", "text"]},
        "exact": {"label": "Lemma only", "field": "lemma"},
        "filters": [
            {"field": field, "label": _FILTER_LABELS[field], "options": sorted(rows[field].dropna().unique())}
            for field in filter_fields
        ],
        "columns": _COLUMN_LABELS,
        "default_sort": "-freshness",
        "rows": json.loads(rows.to_json(orient="records", double_precision=3)),
    }
    page = {"title": "The freshest metaphors", "notice": notice, "browser": browser}
    write_text(output_directory / CONCORDANCE, fill_template("browser.html.j2", page))
