"""Readers for corpora with one token per line: CoNLL-U, ukWaC and PukWaC."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from metaphoricity.nlp.dictionary import get_lemmas_by_class
from metaphoricity.nlp.trees import Word, build_tree, is_finite, parse_texts
from metaphoricity.utils.errors import FormatError

_WORD_CLASS_BY_TAG_PREFIX = {
    "NN": "NOUN", "NP": "NOUN", "PP": "PRON", "PR": "PRON", "WP": "PRON",
    "VV": "VERB", "VH": "VERB", "VB": "VERB", "MD": "AUX",
}  # fmt: skip
# The Penn Treebank tagset, with TreeTagger's variants.
_PENN_TAG = re.compile(
    r"V[BHV][DGNPZ]?|N(?:N|P|NP)S?|(?:JJ|RB)[RS]?|(?:PP|PRP|WP)\$?|[PW]?DT|WRB|IN(?:/that)?|C[CD]|EX|FW|LS|MD|POS|RP"
    r"|SYM|TO|UH|SENT|HYPH|NFP|ADD|AFX|GW|XX|-[LR]RB-|\W+"
)
_UNIVERSAL_WORD_CLASSES = {
    "ADJ", "ADP", "ADV", "AUX", "CCONJ", "CONJ", "DET", "INTJ", "NOUN", "NUM", "PART", "PRON", "PROPN", "PUNCT",
    "SCONJ", "SPACE", "SYM", "VERB", "X",
}  # fmt: skip
# The relations of Universal Dependencies versions 1 and 2, and of spaCy.
_CONLLU_RELATIONS = {
    "acl", "acomp", "advcl", "advmod", "agent", "amod", "appos", "attr", "aux", "auxpass", "case", "cc", "ccomp", "clf",
    "compound", "conj", "cop", "csubj", "csubjpass", "dative", "dep", "det", "discourse", "dislocated", "dobj", "expl",
    "fixed", "flat", "foreign", "goeswith", "intj", "iobj", "list", "mark", "meta", "mwe", "name", "neg", "nmod",
    "npadvmod", "nsubj", "nsubjpass", "nummod", "obj", "obl", "oprd", "orphan", "parataxis", "pcomp", "pobj", "poss",
    "preconj", "predet", "prep", "prt", "punct", "quantmod", "relcl", "remnant", "reparandum", "root", "ROOT",
    "vocative", "xcomp",
}  # fmt: skip
# The relations of the CoNLL shared tasks of 2007 and 2008.
_PUKWAC_RELATIONS = {
    "ADV", "AMOD", "APPO", "BNF", "CC", "CLF", "CONJ", "COORD", "DEP", "DIR", "DTV", "EXP", "EXT", "EXTR", "GAP",
    "HMOD", "HYPH", "IM", "IOBJ", "LGS", "LOC", "MNR", "NAME", "NMOD", "OBJ", "OPRD", "P", "PMOD", "POSTHON", "PRD",
    "PRN", "PRP", "PRT", "PUT", "ROOT", "SBJ", "SUB", "SUFFIX", "TITLE", "TMP", "VC", "VMOD", "VOC",
}  # fmt: skip
_MULTIWORD_OR_EMPTY_NODE_ID = re.compile(r"\d+[-.]\d+")
_INDEFINITE_PRONOUN = re.compile(r"(?:some|any|no|every)(?:thing|one|body)")  # TreeTagger tags these as nouns
_VERB_CLASS_SUFFIX = re.compile(r"[-_./](?:v\w?\w?|verb)$")  # as in the lemma "chase-v"
_UKWAC_COLUMN_COUNT, _PUKWAC_COLUMN_COUNT, _CONLLU_COLUMN_COUNT = 3, 6, 10


class _Row(NamedTuple):
    line_number: int
    cells: list[str]


class _Annotation(NamedTuple):
    """One token's fields. `token_index` and `head` are not yet validated."""

    line_number: int
    token_index: str
    lemma: str
    word_class: str
    tag: str
    head: str
    relation: str


def read_conllu(text: str) -> Iterator[list[Word]]:
    """Yield each sentence's tree. Sentences that lack heads, relations or lemmas are parsed with spaCy, last."""
    unparsed_sentences = []
    for rows in _split_conllu_sentences(text):
        annotations = [annotation for row in rows if (annotation := _parse_conllu_row(row))]
        if len(annotations) == len(rows):
            yield _build_validated_tree(annotations)
        else:
            unparsed_sentences.append(" ".join(row.cells[1] for row in rows))
    if unparsed_sentences:
        yield from parse_texts(unparsed_sentences)


def read_vertical(text: str) -> Iterator[list[Word]]:
    """Yield each sentence's tree: from PukWaC's own parse, or from spaCy's for ukWaC, which has none."""
    unparsed_sentences = []
    for rows in _split_vertical_sentences(text):
        if len(rows[0].cells) == _UKWAC_COLUMN_COUNT:
            unparsed_sentences.append(" ".join(row.cells[0] for row in rows))
        else:
            tree = _build_validated_tree([_parse_pukwac_row(row) for row in rows])
            _promote_main_verbs(tree)
            _convert_pukwac_relations(tree)
            yield tree
    if unparsed_sentences:
        yield from parse_texts(unparsed_sentences)


def _build_validated_tree(tokens: list[_Annotation]) -> list[Word]:
    for expected_index, token in enumerate(tokens, 1):
        if token.token_index != str(expected_index):
            cause = f"expected token index {expected_index}, got {token.token_index!r}; a preceding line is missing"
            raise FormatError(token.line_number, cause)
        if not token.head.isdecimal() or int(token.head) > len(tokens):
            raise FormatError(token.line_number, f"the head is {token.head!r}, expected 0 to {len(tokens)}")
    return build_tree([(token.lemma, token.word_class, token.tag, int(token.head), token.relation) for token in tokens])


def _get_word_class(penn_tag: str) -> str:
    return _WORD_CLASS_BY_TAG_PREFIX.get(penn_tag[:2], "")


def _enumerate_lines(text: str, terminator: str) -> Iterator[tuple[int, str]]:
    """Return numbered lines without trailing whitespace, followed by a `terminator` that ends the last sentence."""
    return enumerate([*map(str.rstrip, text.split("\n")), terminator], 1)


def _split_conllu_sentences(text: str) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    for line_number, line in _enumerate_lines(text, terminator=""):
        if rows and not line:
            yield rows
            rows = []
        elif line and not line.startswith("#"):
            cells = line.split("\t")
            if len(cells) != _CONLLU_COLUMN_COUNT:
                cause = f"CoNLL-U has {_CONLLU_COLUMN_COUNT} columns between tabs, and this line has {len(cells)}"
                raise FormatError(line_number, cause)
            if not _MULTIWORD_OR_EMPTY_NODE_ID.fullmatch(cells[0]):
                rows.append(_Row(line_number, cells))


def _parse_conllu_row(row: _Row) -> _Annotation | None:
    """Return None if the token lacks its head, its relation or a required lemma."""
    token_index, form, lemma, upos, xpos, features, head, relation, *_ = row.cells
    if relation != "_" and relation.partition(":")[0] not in _CONLLU_RELATIONS:
        raise FormatError(
            row.line_number, f"the relation {relation!r} is not one of Universal Dependencies' or spaCy's"
        )
    tag = next(filter(_PENN_TAG.fullmatch, (xpos, upos)), "")
    word_class = upos if upos in _UNIVERSAL_WORD_CLASSES else _get_word_class(tag)
    if "_" in (head, relation) or _is_required_lemma_missing(form, lemma, word_class):
        return None
    if not (tag or word_class):
        raise FormatError(row.line_number, f"{form!r} has neither a universal nor a Penn Treebank part of speech")
    tag = tag or _derive_verb_tag(features)
    return _Annotation(row.line_number, token_index, lemma, word_class, tag, head, relation)


def _is_required_lemma_missing(form: str, lemma: str, word_class: str) -> bool:
    return lemma in ("_", "") and form != "_" and word_class in ("NOUN", "PROPN", "VERB", "")


def _derive_verb_tag(features_column: str) -> str:
    """Return the Penn Treebank tag that the morphological features imply, or "" if they are not a verb's."""
    from conllu.parser import parse_dict_value

    features = parse_dict_value(features_column) or {}
    participle_tag = "VBN" if features.get("Tense") == "Past" or features.get("Voice") == "Pass" else "VBG"
    return {"Part": participle_tag, "Ger": "VBG", "Fin": "VBP"}.get(features.get("VerbForm") or "", "")


def _split_vertical_sentences(text: str) -> Iterator[list[_Row]]:
    rows: list[_Row] = []
    valid_column_counts = [_UKWAC_COLUMN_COUNT, _PUKWAC_COLUMN_COUNT]
    for line_number, line in _enumerate_lines(text, terminator="</s>"):
        cells = line.split("\t")
        is_markup = len(cells) == 1 and line.startswith("<")
        is_boundary_tag = is_markup and line.lstrip("</").startswith(("s>", "s ", "text"))
        is_first_token = cells[3:4] == ["1"]
        if rows and (is_first_token or is_boundary_tag):
            yield rows
            rows = []
        if line and not is_markup:
            if len(cells) not in valid_column_counts:
                cause = f"ukWaC has 3 columns throughout and PukWaC 6, and this line has {len(cells)}"
                raise FormatError(line_number, cause)
            valid_column_counts = [len(cells)]
            rows.append(_Row(line_number, cells))


def _parse_pukwac_row(row: _Row) -> _Annotation:
    form, lemma, tag, token_index, head, relation = row.cells
    if not _PENN_TAG.fullmatch(tag):
        raise FormatError(row.line_number, f"expected a TreeTagger tag in column 3, got {tag!r}")
    if relation.partition("-")[0] not in _PUKWAC_RELATIONS:
        raise FormatError(row.line_number, f"the relation {relation!r} is not one of PukWaC's")
    word_class, form, lemma = _get_word_class(tag), form.lower(), lemma.lower()
    if word_class == "VERB" and _VERB_CLASS_SUFFIX.search(lemma) and form.isalpha():
        raise FormatError(row.line_number, f"the lemma {lemma!r} has a word class suffix; expected a bare lemma")
    lemma = _correct_treetagger_lemma(form, lemma, tag)
    word_class = "PRON" if _INDEFINITE_PRONOUN.fullmatch(lemma) else word_class
    penn_tag = f"VB{tag[2:]}" if tag.startswith("V") else tag
    return _Annotation(row.line_number, token_index, lemma, word_class, penn_tag, head, relation)


def _correct_treetagger_lemma(form: str, lemma: str, tag: str) -> str:
    """Prefer the dictionary's lemma of an inflected form: TreeTagger gives "are" for *are* and "ty" for *ties*."""
    lemma = form if lemma == "<unknown>" else lemma.partition("|")[0]
    word_class = _get_word_class(tag)
    is_inflected = word_class == "VERB" or (tag == "NNS" and form.endswith("s"))
    dictionary_lemmas = get_lemmas_by_class(form).get(word_class, ()) if is_inflected else ()
    return dictionary_lemmas[0] if dictionary_lemmas and lemma not in dictionary_lemmas else lemma


def _promote_main_verbs(tree: list[Word]) -> None:
    """Make each main verb the head of its auxiliaries, in place. PukWaC has the opposite direction."""
    for verb in tree:
        if (auxiliary := verb.head) and verb.relation == "VC":
            verb.attach(auxiliary.head, auxiliary.relation)
            for child in list(auxiliary.children):
                child.attach(verb, child.relation)
            if verb.tag == "VBD":  # a past tense cannot follow an auxiliary
                verb.tag = "VBN"
            is_passive = auxiliary.lemma in ("be", "get") and verb.tag == "VBN"
            auxiliary.attach(verb, "aux:pass" if is_passive else "aux")
            auxiliary.word_class = "AUX"


def _convert_pukwac_relations(tree: list[Word]) -> None:
    """Relabel coordination, passive agents and clausal modifiers as `nlp.roles` expects them, in place."""
    for word in tree:
        if not (head := word.head):
            continue
        if word.relation == "conj" and head.tag == "CC":
            word.attach(head.head, "conj")
        elif word.relation == "LGS":
            _label_agent(word, head)
        elif word.relation in ("NMOD", "APPO") and word.word_class == "VERB" and head.index < word.index:
            word.relation = "acl:relcl" if is_finite(word) else "acl"


def _label_agent(word: Word, head: Word) -> None:
    """Relabel a logical subject (`LGS`), which PukWaC marks on either *by* or its noun."""
    if head.lemma == "by":
        word.relation, head.relation = "pobj", "agent"
    else:
        word.relation = "agent" if word.lemma == "by" else "obl:agent"
