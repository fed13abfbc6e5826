"""Verb contexts of invented sentences, against expected values derived from their grammar."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphoricity.corpora.annotated import read_conllu, read_vertical
from metaphoricity.nlp import roles, trees


def list_contexts(parses, **options):
    return sorted("|".join(context) for tree in parses for context in roles.extract_verb_contexts(tree, **options))


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("The dogs chased a cat.", "chase|dog|cat"),
        ("The window was broken by the boy.", "break|boy|window"),
        ("The window was broken.", "break||window"),
        ("The farmer bought a cow and sold a pig.", "buy|farmer|cow sell|farmer|pig"),
        ("The thief was arrested and charged.", "arrest||thief charge||thief"),
        ("The company buys and sells houses.", "buy|company|house sell|company|house"),
        ("Cats and dogs eat meat.", "eat|cat|meat eat|dog|meat"),
        ("I met the woman who wrote the book.", "meet||woman write|woman|book"),
        ("I like the song that the band played.", "like||song play|band|song"),
        ("I like the song the band played.", "like||song play|band|song"),
        ("I remember the day the ship sank.", "remember||day sink|ship|"),
        ("I saw the house where the poet lived.", "live|poet| see||house"),
        ("I read a letter written by the king.", "read||letter write|king|letter"),
        ("The judge asked the clerk to leave.", "ask|judge|clerk"),
        ("The children stared at it, hoping for more.", "stare|child|"),
        ("Mary Shelley wrote a novel.", "write|shelley|novel"),
        ("She saw it. The sky is blue.", ""),
    ],
)
def test_running_text(sentence, expected):
    assert list_contexts(trees.parse_texts([sentence])) == expected.split()


def test_a_particle_belongs_to_its_verb_and_pronouns_are_optional():
    assert list_contexts(trees.parse_texts(["She gave her job up."])) == ["give up||job"]
    assert list_contexts(trees.parse_texts(["She gave her job up."]), pronouns=True) == ["give up|she|job"]


def make_conllu(*words):
    """Return a sentence from words written as `form lemma upos xpos head relation`."""
    lines = ["{}\t{}\t{}\t{}\t{}\t_\t{}\t{}\t_\t_".format(n, *word.split()) for n, word in enumerate(words, 1)]
    return "\n".join(lines) + "\n\n"


def test_an_existing_parse_is_used():
    """The sentence is nonsense, so spaCy would not reproduce its parse."""
    text = make_conllu(
        "blicks blick NOUN NNS 3 obj", "the the DET DT 3 det", "wug wug VERB VB 0 root", "up up ADP RP 3 prt"
    )
    assert list_contexts(read_conllu(text)) == ["wug up||blick"]


def test_a_shared_subject_takes_each_verbs_own_voice():
    text = make_conllu(
        "Thieves thief NOUN NNS 3 nsubj:pass",
        "were be AUX VBD 3 aux:pass",
        "held hold VERB VBN 0 root",
        "by by ADP IN 5 case",
        "guards guard NOUN NNS 3 obl",
        "by by ADP IN 7 case",
        "noon noon NOUN NN 3 obl",
        "but but CCONJ CC 9 cc",
        "fled flee VERB VBD 3 conj",
    )
    assert list_contexts(read_conllu(text)) == ["flee|thief|", "hold|guard|thief"]


def test_conllu_without_a_parse_is_parsed():
    text = make_conllu(*(f"{form} _ _ _ _ _" for form in ["The", "dogs", "chased", "a", "cat", "."]))
    assert list_contexts(read_conllu(text)) == ["chase|dog|cat"]


@pytest.mark.parametrize(("preposition_relation", "noun_relation"), [("LGS", "PMOD"), ("ADV", "LGS")])
def test_pukwac_auxiliaries_agents_coordination_and_relative_clauses(preposition_relation, noun_relation):
    text = f"""<text id="ukwac:a">\n<s>
Books book NNS 1 2 SBJ
have have VHP 2 0 ROOT
been be VBN 3 2 VC
written write VVN 4 3 VC
by by IN 5 4 {preposition_relation}
Zorp <unknown> NP 6 5 {noun_relation}
</s>\n<s>
Cooks cook NNS 1 5 SBJ
who who WP 2 3 SBJ
love love VVP 3 1 NMOD
salt salt NN 4 3 OBJ
will will MD 5 0 ROOT
use use VV 6 5 VC
up up RP 7 6 PRT
jars jar NNS 8 6 OBJ
and and CC 9 6 CC
spoil spoil VV 10 6 COORD
soup soup NN 11 10 OBJ
</s>\n</text>"""
    text = "\n".join(line if line.startswith("<") else line.replace(" ", "\t") for line in text.splitlines())
    assert list_contexts(read_vertical(text)) == [
        "love|cook|salt",
        "spoil|cook|soup",
        "use up|cook|jar",
        "write|zorp|book",
    ]


@given(
    st.lists(
        st.tuples(st.integers(0, 6), st.sampled_from(["conj", "nsubj", "obj", "acl:relcl", "acl"]), st.booleans()),
        min_size=6,
        max_size=6,
    )
)
def test_any_heads_even_cycles_give_only_the_sentences_own_words(links):
    words = [f"w w{n} {'VERB' if verb else 'NOUN'} VBN {head} {label}" for n, (head, label, verb) in enumerate(links)]
    verbs = {f"w{n}" for n, (*_, verb) in enumerate(links) if verb}
    for verb, *nouns in (context.split("|") for context in list_contexts(read_conllu(make_conllu(*words)))):
        assert verb in verbs
        assert any(nouns)
        assert not verbs.intersection(nouns)
