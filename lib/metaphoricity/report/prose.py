"""Display a notebook's computed prose, and format the names in it."""

import html
import re
from collections.abc import Iterable, Mapping

from IPython.display import Markdown, display

from metaphoricity.choice.paper import WHOLE_EXPRESSION

_MODEL_LABELS = {
    "gpt2": "GPT-2",
    "distilgpt2": "DistilGPT-2",
    "distilbert-base-uncased": "DistilBERT",
    "bert-base-uncased": "BERT",
    "bert-large-uncased": "BERT large",
    "roberta-base": "RoBERTa",
    "roberta-large": "RoBERTa large",
}
_CAUSAL_SCORE_LABELS = {
    "verb": "verb in context",
    "verb, no context": "verb without context",
    "prefix": "expression in context",
    "both sides": "expression and text after",
}


def say(text: str) -> None:
    """Display a paragraph of Markdown as the output of the current cell.

    Parameters
    ----------
    text : str
        Markdown, typically an f-string with computed numbers. HTML and `$` are escaped, so neither tags nor
        mathematics are rendered. Pass a user's text through `escape_markdown` before including it.
    """
    display(Markdown(html.escape(text, quote=False).replace("$", "&#36;")))


def escape_markdown(text: object) -> str:
    """Return `str(text)` on one line, with Markdown syntax escaped so that `say` displays it literally."""
    return re.sub(r"([\\`*_\[\]()!#|~:@])", r"\\\1", " ".join(str(text).split()))


def join_words(words: Iterable[str], otherwise: str = "none") -> str:
    """Return "a, b and c", or `otherwise` if `words` is empty."""
    *leading_words, last_word = list(words) or [otherwise]
    return f"{', '.join(leading_words)} and {last_word}" if leading_words else last_word


def report_omissions(included: Mapping[str, object]) -> None:
    """Display the analyses that this run skips: the keys of `included` whose value is false."""
    if skipped := [analysis for analysis, is_included in included.items() if not is_included]:
        say(f"Left out of this run: {'; '.join(skipped)}. `make report PROFILE=full` has everything.")


def format_model_name(model: str) -> str:
    """Return a model's conventional name, such as "GPT-2", or else its name without owner and revision."""
    name = model.split("/")[-1].partition("@")[0]
    return _MODEL_LABELS.get(name, name)


def format_predictor_name(predictor: str, masked_model: str, causal_model: str) -> str:
    """Return a predictor's display label, such as "BERT, verb masked" for `cloze`."""
    kind, _, variant = predictor.partition(", ")
    if predictor == WHOLE_EXPRESSION:
        return f"{format_model_name(masked_model)}, whole expression masked"
    if kind == "cloze":
        return f"{format_model_name(variant or masked_model)}, verb masked"
    if kind == "causal":
        return f"{format_model_name(causal_model)}, {_CAUSAL_SCORE_LABELS.get(variant, variant)}"
    return f"abstractness of {variant.replace('all', 'word')}s" if kind == "abstractness" else predictor
