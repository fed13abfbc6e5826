"""Match British and American spellings, and words with or without a hyphen."""

import functools
import re

import pandas as pd

from metaphoricity.nlp.dictionary import get_verb_forms

_SUFFIX_LOOKAHEAD = r"(?=(?:s|ed|ing|er|ers|ful|less|able|ably|ite|ites|hood|ist|al)?$)"
_REWRITE_RULES = [
    (r"(?<=\w{3})([iy])s(e|es|ed|ing|er|ers|ation|ations)$", r"\1z\2"),
    (rf"(?<=\w{{2}})(?<!^am)(?<!^det)(?<!^cont)(?<!^dev)(?<!^sc)(?<!^fl)our{_SUFFIX_LOOKAHEAD}", "or"),
    (r"(?<=\w{2}[bt])(?<!^timb)re(s?)$", r"er\1"),
    (r"^(def|off|pret|lic)ence", r"\1ense"),
    (r"(?<=dg)ement", "ment"),
    (r"^(inst|fulf|enr|dist|app|enthr)([iao])l$", r"\1\2ll"),
    (r"^(catal|dial|anal)ogue", r"\1og"),
]
_ANY_REWRITE_RULE = re.compile("|".join(pattern for pattern, _ in _REWRITE_RULES))
_IRREGULAR_SPELLINGS = {
    "practise": "practice", "programme": "program", "plough": "plow", "mould": "mold", "moult": "molt",
    "smoulder": "smolder", "manoeuvre": "maneuver", "grey": "gray", "tyre": "tire", "cheque": "check",
    "jewellery": "jewelry", "sceptic": "skeptic", "aeroplane": "airplane", "aluminium": "aluminum",
    "pyjamas": "pajamas", "kerb": "curb", "moustache": "mustache", "traveller": "traveler",
}  # fmt: skip
# Verbs whose hyphen distinguishes them from another verb: *re-sign* is not *resign*.
_DISTINCTIVE_HYPHEN = re.compile(
    r"re-(?:act|bound|call|cite|claim|coil|collect|count|cover|create|dress|form|fund|fuse|lay|lease|mark|member|move"
    r"|pair|place|pose|present|press|prove|search|sent|serve|side|sign|solve|sort|sound|store|strain|tire|treat|turn"
    r"|view)(?:s|d|ed|ing)?|un-ioniz\w+"
)


@functools.cache
def make_spelling_key(word: str) -> str:
    """Return the same key for *Colour* and *color*. A key is only for matching, and may be no word (*surprize*)."""
    word = word.strip().lower()
    if word in _IRREGULAR_SPELLINGS:
        return _IRREGULAR_SPELLINGS[word]
    if _ANY_REWRITE_RULE.search(word):  # one search is faster than trying each rule
        for pattern, replacement in _REWRITE_RULES:
            word = re.sub(pattern, replacement, word)
    return word


def make_verb_key(verb: str) -> str:
    """Return the same key for *plough on* and *plow on*, and for *co-operate* and *cooperate*."""
    words = [word if _DISTINCTIVE_HYPHEN.fullmatch(word) else word.replace("-", "") for word in verb.lower().split()]
    return " ".join(map(make_spelling_key, words))


def guess_other_spellings(word: str) -> set[str]:
    """Return possible British and American variants of `word`. Some may be in no dictionary."""
    key = make_spelling_key(word)
    british_spellings = {british for british, american in _IRREGULAR_SPELLINGS.items() if american == key}
    return {key, re.sub(r"(?<=\w\w[bt])er$", "re", key), *british_spellings} - {word}


def get_forms_in_any_spelling(verb: str) -> set[str]:
    """Return `verb`, its inflections, and those of any variant spelling that the dictionary has."""
    variant_forms = (get_verb_forms(variant, guess=False) for variant in guess_other_spellings(verb))
    return get_verb_forms(verb).union([verb], *variant_forms)


def look_up_by_spelling(words: pd.Series, values: pd.Series) -> pd.Series:
    """Return each word's mean in `values`, which is indexed by word. A word without one falls back on its variants."""
    means = values.groupby(level=0).mean()
    exact_matches = words.map(means).astype(float)
    missing_words = words[exact_matches.isna() & (words != "")]
    # Computing a key for every entry of `values` would dominate the run time.
    initials = {spelling[:1] for word in missing_words.unique() for spelling in {word, *guess_other_spellings(word)}}
    means_by_key = means[means.index.str[:1].isin(initials)].groupby(make_spelling_key).mean()
    return exact_matches.fillna(missing_words.map(make_spelling_key).map(means_by_key).astype(float))
