"""Lemmas in a corpus, and each noun's dependency contexts."""

import numpy as np
import pytest
import spacy

import metaphoricity as mp
from metaphoricity.corpora.annotated import read_conllu
from metaphoricity.corpora.counting import count_noun_contexts
from metaphoricity.nlp import roles, trees
from metaphoricity.nlp.pipeline import SPACY_MODEL, analyze_tokens, lemmatize_token, load_pipeline
from metaphoricity.nlp.roles import extract_noun_contexts
from metaphoricity.nlp.spelling import make_verb_key


@pytest.mark.parametrize(
    ("sentence", "expected"),
    {
        "The party co-opted the priests.": ("co-opt", "party", "priest"),
        "The ship re-entered the harbour.": ("re-enter", "ship", "harbour"),
        "The brothers co-founded a company.": ("co-found", "brother", "company"),
        "The club re-signed the striker.": ("re-sign", "club", "striker"),
        "The lawyer cross-examined the witness.": ("cross-examine", "lawyer", "witness"),
        "Her son-in-law co-wrote a well-known song.": ("co-write", "son-in-law", "song"),
        "The king levied taxes.": ("levy", "king", "tax"),
        "Music delights the senses.": ("delight", "music", "sense"),
        "Money corrupts politics.": ("corrupt", "money", "politics"),
        "The girl washed her clothes.": ("wash", "girl", "clothes"),
        "The masses raked the leaves.": ("rake", "mass", "leaf"),
        "They wound down the firm.": ("wind down", "", "firm"),
        "Insults wound people.": ("wound", "insult", "people"),
        "The state will not found a school.": ("found", "state", "school"),
    }.items(),
)
def test_contexts_have_the_dictionarys_lemmas(sentence, expected):
    [tree] = trees.parse_texts([sentence])
    assert list(roles.extract_verb_contexts(tree)) == [expected]


@pytest.mark.parametrize(
    ("first", "second", "is_one_verb"),
    [
        ("co-operate", "cooperate", True),
        ("re-organise", "reorganize", True),
        ("re-sign", "resign", False),
        ("re-cover", "recover", False),
    ],
)
def test_a_hyphen_is_ignored_unless_it_distinguishes_two_verbs(first, second, is_one_verb):
    assert (make_verb_key(first) == make_verb_key(second)) == is_one_verb


def test_the_memoized_pipeline_agrees_with_spacys():
    texts = ["Those who have taken the finest seats said that the seats were theirs.", "", "The dog, the dog ran."]
    expected_docs = spacy.load(SPACY_MODEL).pipe(texts)
    for doc, expected in zip(load_pipeline().pipe(texts), expected_docs, strict=True):
        np.testing.assert_allclose(doc.tensor, expected.tensor, atol=1e-4)
        assert analyze_tokens(doc) == [
            (lemmatize_token(token), token.pos_, token.tag_, token.head.i + 1, token.dep_) for token in expected
        ]


def test_prepositions_are_collapsed_in_both_annotation_schemes():
    rows = ["old ADJ 2 amod", "cook NOUN 3 nsubj", "cut VERB 0 root", "with ADP 5 case", "knife NOUN 3 obl"]
    conllu = "".join(
        "{0}\t{1}\t{1}\t{2}\t_\t_\t{3}\t{4}\t_\t_\n".format(index, *row.split()) for index, row in enumerate(rows, 1)
    )
    expected = [("cook", "amod old"), ("cook", "nsubj-1 cut"), ("knife", "prep_with-1 cut")]
    for tree in [*read_conllu(conllu), *trees.parse_texts(["Old cooks cut with knives."])]:
        assert list(extract_noun_contexts(tree)) == expected


def test_a_file_named_by_two_paths_is_counted_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.txt").write_text("Farmers sold horses. Farmers sold 3 cows.")
    paths = ["a.txt", tmp_path / "a.txt", "."]
    assert mp.verb_contexts(paths)["count"].tolist() == [1, 1]
    assert count_noun_contexts(paths).to_numpy().tolist() == [
        ["cow", "obj-1 sell", 1],
        ["farmer", "nsubj-1 sell", 2],
        ["horse", "obj-1 sell", 1],
    ]
