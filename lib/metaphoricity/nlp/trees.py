"""Dependency trees with Universal Dependencies labels, from spaCy or from an annotated corpus."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from metaphoricity.nlp.normalization import prepare_for_parser
from metaphoricity.nlp.pipeline import analyze_tokens, load_pipeline

if TYPE_CHECKING:
    from spacy.tokens import Doc

_BATCH_SIZE = 32  # paragraphs; the activations of a larger batch exceed the CPU cache
_UD_RELATIONS = {
    "nsubjpass": "nsubj:pass", "dobj": "obj", "auxpass": "aux:pass", "relcl": "acl:relcl", "prt": "compound:prt",
    "nmod:agent": "obl:agent", "name": "flat", "flat:name": "flat",
    "SBJ": "nsubj", "OBJ": "obj", "PRT": "compound:prt", "COORD": "conj", "CONJ": "conj", "PMOD": "pobj",
}  # fmt: skip


@dataclass(eq=False, slots=True)
class Word:
    """A node of a dependency tree. A tree is the list of its words, in text order."""

    index: int
    lemma: str
    word_class: str  # NOUN, PROPN, PRON, VERB and so on
    tag: str  # Penn Treebank
    relation: str
    head: Word | None = None
    children: list[Word] = field(default_factory=list, repr=False)

    def get_dependents(self, *relations: str) -> list[Word]:
        return [child for child in self.children if child.relation in relations]

    def attach(self, head: Word | None, relation: str) -> None:
        """Make this word a dependent of `head`, or a root if that is None. `relation` is mapped to its UD label."""
        if self.head:
            self.head.children.remove(self)
        if head:
            head.children.append(self)
        self.head, self.relation = head, _UD_RELATIONS.get(relation, relation)


def build_tree(rows: Sequence[tuple[str, str, str, int, str]]) -> list[Word]:
    """Build a tree from each word's lemma, word class, tag, head and relation. Heads count from 1; 0 marks a root.

    A word whose head would close a cycle becomes a root.
    """
    words = [Word(index, lemma.lower(), word_class, tag, "") for index, (lemma, word_class, tag, *_) in enumerate(rows)]
    for word, (*_, head_number, relation) in zip(words, rows, strict=True):
        ancestor = head = words[head_number - 1] if head_number else None
        while ancestor and ancestor is not word:
            ancestor = ancestor.head
        word.attach(None if ancestor is word else head, relation)
    return words


def build_tree_from_spacy(doc: Doc) -> list[Word]:
    """Convert a parsed `doc`, correcting spaCy's analyses of reduced relative and non-finite complement clauses."""
    words = build_tree(analyze_tokens(doc))
    for clause in words:
        if clause.relation == "acl" and clause.tag == "VBD":  # a participle mistagged as a past tense
            clause.tag = "VBN"
        # In "asked the clerk to go" and "made the task easy", spaCy gives the object to the lower clause.
        if clause.relation == "ccomp" and not is_finite(clause) and not clause.get_dependents("mark"):
            for subject in clause.get_dependents("nsubj", "nsubj:pass"):
                subject.attach(clause.head, "obj")
    return words


def is_finite(verb: Word) -> bool:
    """Return whether `verb` or one of its auxiliaries is tensed or modal."""
    return any(word.tag in ("VBD", "VBP", "VBZ", "MD") for word in [verb, *verb.get_dependents("aux", "aux:pass")])


def parse_texts(texts: Iterable[str]) -> Iterator[list[Word]]:
    """Normalize and parse each text lazily. A text gives one list of words, with a root for each sentence."""
    docs = load_pipeline().pipe(
        map(prepare_for_parser, texts), batch_size=_BATCH_SIZE, disable=["attribute_ruler", "lemmatizer"]
    )
    return map(build_tree_from_spacy, docs)
