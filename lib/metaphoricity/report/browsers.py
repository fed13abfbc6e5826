"""Build the data of the report's two searchable tables, which `browser.html.j2` and `browser.js` display."""

import json
import re
from pathlib import Path

import pandas as pd

from metaphoricity.datasets import catalogue
from metaphoricity.nlp.spelling import guess_other_spellings, make_spelling_key, make_verb_key
from metaphoricity.pom_index.clustering import BANDS, MIN_OCCURRENCE_COUNT
from metaphoricity.report.prose import format_predictor_name
from metaphoricity.stimuli.sentence_pairs import SIDES

type BrowserData = dict[str, object]  # the fields are documented in browser.js

TITLES = {"lexicon": "POM lexicon", "discourses": "Discourses"}
_NO_BAND_REASONS = {
    "sparse": f"under {MIN_OCCURRENCE_COUNT} uses",
    "even clusters": "too few uses to tell its clusters apart",
    "small corpus": "the corpus is too small",
    "no vectors": "its nouns are too rare",
}
# A substitution applies only if it preserves the verb's key, by which `mp.pom` matches.
_SPELLING_SUBSTITUTIONS = [
    (r"([iy])z(?=e|ing)", r"\1s"),
    (r"or(?=$|s|ed|ing)", "our"),
    (r"ll$", "l"),
    (r"-", ""),
    (r"^(co|re|pre|de|over|under|out)(?=\w{3})", r"\1-"),
]


def _to_records(table: pd.DataFrame) -> list[dict[str, object]]:
    """Return the rows as JSON values, with None for a missing value."""
    return json.loads(table.to_json(orient="records", double_precision=4))


def _read_table(path: Path) -> pd.DataFrame:
    return pd.read_csv(path, keep_default_na=False, na_values=[""], dtype={"id": str})


def _list_search_forms(verb: str, inflections: str) -> list[str]:
    """Return each inflection of `verb` in British and American spelling, with and without a hyphen."""
    head, space, particle = verb.partition(" ")
    forms = {head, *inflections.split()}
    forms |= set(map(make_spelling_key, forms)).union(*map(guess_other_spellings, forms))
    keys = set(map(make_verb_key, forms))
    for pattern, replacement in _SPELLING_SUBSTITUTIONS:
        variants = {re.sub(pattern, replacement, form) for form in forms}
        forms |= {variant for variant in variants if make_verb_key(variant) in keys}
    return sorted(form + space + particle for form in forms)


def _parse_clusters(text: str) -> list[list[str]]:
    """Parse "97% law, rule; 3% dog" as [["97", "law, rule"], ["3", "dog"]]."""
    return [cluster.split("% ", 1) for cluster in text.split("; ") if cluster]


def build_lexicon_browser(lexicon_path: Path) -> BrowserData:
    """Return the browser data for notebook 11's `pom_lexicon.csv`, with the most frequent verbs first."""
    verbs = _read_table(lexicon_path).sort_values(["occurrences", "verb"], ascending=[False, True])
    verbs = verbs.drop(columns=["contexts", "entropy", "threshold", "low_below", "high_above"])
    verbs["forms"] = list(map(_list_search_forms, verbs["verb"], verbs["forms"].fillna(""), strict=True))
    verbs["band"] = verbs["band"].fillna("none: " + verbs["status"].map(_NO_BAND_REASONS))
    verbs["typical_nouns"] = verbs["largest_clusters"]
    verbs["largest_clusters"] = verbs["largest_clusters"].fillna("").map(_parse_clusters)
    column_labels = {
        "verb": "Verb",
        "pom": "POM",
        "band": "Band",
        "pom_percentile": "Percentile at like frequency",
        "occurrences": "Uses",
        "clusters": "Clusters",
    }
    if "metaphor_share" in verbs:
        column_labels["metaphor_share"] = "Share of 20 uses tagged as metaphors"
    return {
        "kind": "lexicon",
        "intro": "POM (Del Tredici and Bel 2016) is high for a verb with one usual kind of subject or object, which a "
        "metaphor can then stand out against, and low for one that goes with anything. Below 1 is low, and above 3 "
        "high. It is the standard deviation of the shares, in percent, of the clusters into which the verb's subjects "
        "and objects fall. It falls as a verb gets commoner, so the percentile ranks it among verbs with about as many "
        "uses: at 90, a verb's POM is higher than that of 90% of them. "
        "Open a verb to see its largest clusters.",
        "noun": "verbs",
        "columns": column_labels,
        "csv_fields": ["pom_low", "pom_high", "typical_nouns"],
        "search": {"label": "A verb, in any form", "fields": ["verb"]},
        "no_entry_message": "has no entry. A verb has one if the corpus has it with a noun as its subject or object. "
        "Be and the modal verbs have none.",
        "filters": [{"label": "Band", "field": "band", "options": [*BANDS, *sorted({*verbs["band"]} - {*BANDS})]}],
        "minimum": {"label": "At least so many uses", "field": "occurrences"},
        "rows": _to_records(verbs),
    }


def build_discourse_browser(ranking_directory: Path, sample: bool) -> BrowserData:
    """Return the browser data for the items, with their votes and the choices in notebook 20's `ranking_directory`."""
    items, votes = catalogue.load_dataset("items", sample=sample), catalogue.load_dataset("votes", sample=sample)
    choices = _read_choices(ranking_directory).loc[items["id"]].set_axis(items.index)
    vote_counts = pd.crosstab(votes["id"][votes["regular"]], votes["vote"])
    vote_counts = vote_counts.reindex(items["id"], columns=SIDES, fill_value=0)
    majority = items["vote_share"].map(lambda share: "tie" if share == 0.5 else SIDES[share < 0.5])
    all_choices = pd.concat([majority.where(majority != "tie").rename("annotators"), choices], axis=1)
    disagrees = all_choices.notna() & all_choices.ne(items["original"], axis=0)
    rows = items[["id", "pair", "before", *SIDES, "after", "original", "vote_share"]].assign(
        majority=majority,
        votes=vote_counts.to_numpy().tolist(),
        choices=[list(row.items()) for _, row in choices.iterrows()],
        against=[list(row.index[row]) for _, row in disagrees.iterrows()],
        wrong=disagrees[choices.columns].sum(axis=1),
    )
    return {
        "kind": "discourses",
        "intro": "Open an item to read it, with the annotators' votes and each predictor's choice.",
        "noun": "items",
        "columns": {
            "id": "Item",
            "pair": "Pair",
            "original": "Writer",
            "majority": "Annotators",
            "vote_share": "Share of votes for the metaphor",
            "wrong": f"Predictors against the writer, of {len(choices.columns)}",
        },
        "search": {"label": "Search the text", "fields": ["id", "pair", "original", "majority"]},
        "filters": [
            {"label": "Pair", "field": "pair", "options": sorted(items["pair"].unique())},
            {"label": "Disagrees with the writer", "field": "against", "options": list(disagrees.columns)},
        ],
        "rows": _to_records(rows),
    }


def _read_choices(ranking_directory: Path) -> pd.DataFrame:
    """Return the predictors' choices, with a row for each item id and a column for each predictor's label."""
    predictions = _read_table(ranking_directory / "exports" / "all_predictions.csv")
    parameters = json.loads((ranking_directory / "results.json").read_bytes())["parameters"]
    predictions["predictor"] = [
        format_predictor_name(name, parameters["model"], parameters["causal_model"])
        for name in predictions["predictor"]
    ]
    labels = [label for label in predictions["predictor"].unique() if label != "annotators"]
    return predictions.pivot(index="id", columns="predictor", values="choice")[labels]
