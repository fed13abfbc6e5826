"""What drives the choice of a metaphor, and how metaphorical can a verb get?"""

from metaphoricity.api import load_discourses, metaphors, novelty, predict, read_items
from metaphoricity.choice.evaluation import evaluate
from metaphoricity.corpora.counting import verb_contexts
from metaphoricity.io.texts import read_texts
from metaphoricity.norming.matching import match
from metaphoricity.norming.measures import measure
from metaphoricity.pom_index.query import pom
from metaphoricity.utils.errors import InputError, Unavailable

__all__ = [
    "InputError",
    "Unavailable",
    "evaluate",
    "load_discourses",
    "match",
    "measure",
    "metaphors",
    "novelty",
    "pom",
    "predict",
    "read_items",
    "read_texts",
    "verb_contexts",
]
