import math

import pytest
import tokenizers
import torch
import transformers as hf

from metaphoricity.models.causal import compute_causal_logps
from metaphoricity.models.tokenization import MarkedText, find_boundary_tokens

pytestmark = pytest.mark.slow

# The text before a word, the word, the text after it, and whether the word's first token is a boundary.
CASES = [
    ("The loss will ", "gall", " the team", True),
    ("The loss will ", "gall", ", I fear", True),
    ("The loss will ", "gall", "” us", True),  # two tokens, neither of which is valid UTF-8
    ("The loss will ", "sidestep", "", True),
    ('The loss will "', "gall", " us", False),
    ("", "Losses", " gall", False),
]


def mark_word(before, word, after):
    start, end = len(before), len(before + word)
    return MarkedText(before + word + after, ((start, end), (end, end), (end, end + len(after))))


@pytest.fixture(scope="module")
def gpt2_boundaries(tiny_model_paths):
    """The boundary tokens, from decoding each token alone, which preserves a leading space in byte-level BPE."""
    tokenizer = hf.AutoTokenizer.from_pretrained(tiny_model_paths["gpt2"])
    initials = [tokenizer.backend_tokenizer.decode([token_id], False)[0] for token_id in range(len(tokenizer))]
    is_mark = [tokenizers.normalizers.StripAccents().normalize_str(initial) == "" for initial in initials]
    return [index for index, initial in enumerate(initials) if not initial.isalnum() and not is_mark[index]]


@torch.inference_mode()
def compute_expected_logps(model, tokenizer, boundaries, case):
    before, word, after, has_left_boundary = case
    ids = [tokenizer.bos_token_id, *tokenizer(before + word + after, add_special_tokens=False)["input_ids"]]
    start, end = (1 + len(tokenizer.tokenize(text)) for text in (before.rstrip(), before + word))
    logps = model(torch.tensor([ids])).logits[0].log_softmax(1)

    def sum_tokens(first, stop):
        return sum(logps[position - 1, ids[position]].item() for position in range(first, stop))

    def sum_boundary(position):
        return logps[position - 1, boundaries].logsumexp(0).item()

    word_logp = sum_tokens(start, end) + sum_boundary(end) - (sum_boundary(start) if has_left_boundary else 0)
    after_logp = sum_tokens(end, len(ids)) + sum_boundary(len(ids)) - sum_boundary(end)
    return [word_logp, 0, after_logp]


@pytest.mark.parametrize("model_type", ["gpt2", "gpt_neox", "llama", "bloom"])
def test_whole_words_equal_a_plain_pass(tiny_model_paths, gpt2_boundaries, model_type):
    path = tiny_model_paths[model_type]
    model, tokenizer = hf.AutoModelForCausalLM.from_pretrained(path).eval(), hf.AutoTokenizer.from_pretrained(path)
    for cases in (CASES[:4], CASES[4:]):  # with and without a shared prefix
        [(logps, _)] = compute_causal_logps([[mark_word(*case[:3]) for case in cases]], path, whole_words=True)
        for case, actual in zip(cases, logps, strict=True):
            assert actual == pytest.approx(compute_expected_logps(model, tokenizer, gpt2_boundaries, case), abs=1e-3)
            assert actual[1] == 0


def test_gall_excludes_gallery():
    """The expected values are from a plain forward pass of GPT-2."""
    groups = [[mark_word("The loss will ", "gall", " the team")]]
    for whole_words, expected_bits in [(False, 20.12), (True, 22.78)]:
        [([logps], _)] = compute_causal_logps(groups, "openai-community/gpt2", whole_words=whole_words)
        assert -logps[0] / math.log(2) == pytest.approx(expected_bits, abs=0.01)


def test_a_text_with_only_empty_spans_scores_zero(tiny_model_paths):
    groups = [[MarkedText("We grasp it", ((8, 8), (8, 8)))]]
    assert compute_causal_logps(groups, tiny_model_paths["gpt2"], whole_words=True) == [([[0, 0]], False)]


@pytest.mark.parametrize(
    ("decoder", "vocabulary"),
    [
        (tokenizers.decoders.ByteLevel(), ["a", "</s>", "Ġthe", "Ċ", ",", "ery", "7"]),
        (tokenizers.decoders.Metaspace(), ["a", "</s>", "▁the", "▁", ",", "ery", "7"]),
        (tokenizers.decoders.WordPiece(), ["##a", "</s>", "the", "an", ",", "##ery", "##7"]),
    ],
    ids=["byte-level BPE", "SentencePiece", "WordPiece"],
)
def test_boundary_tokens_do_not_depend_on_how_a_tokenizer_marks_spaces(decoder, vocabulary):
    token_ids = {token: index for index, token in enumerate(vocabulary)}
    backend = tokenizers.Tokenizer(tokenizers.models.WordLevel(token_ids, unk_token=vocabulary[0]))
    backend.decoder = decoder
    tokenizer = hf.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="</s>")
    assert find_boundary_tokens(tokenizer, 100) == {1, 2, 3, 4}
