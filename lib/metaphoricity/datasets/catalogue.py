"""A loader for each dataset. `load_dataset` chooses between the real data, the committed sample and a user's file."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd

from metaphoricity.datasets import discourses, readers, shipped, sources, vuamc, wordnet
from metaphoricity.io import judgements
from metaphoricity.io.tables import Source
from metaphoricity.io.word_tables import read_acquisition, read_affect, read_concreteness, read_counts, read_emotions
from metaphoricity.utils.errors import InputError, check_choice
from metaphoricity.utils.filesystem import CHECKOUT

SAMPLE = CHECKOUT / "data" / "sample"
SCORES = Path(__file__).with_name("scores")  # written by `make scores`
_LABELS = Path(__file__).with_name("labels")
_WORDNET = "nltk_data/corpora/wordnet"
# In any other column of the project's own CSV files, an empty cell is an empty string.
_NULLABLE_COLUMNS = [
    "human", "novelty", "causal", "causal_last_sentence", "causal_verb", "causal_verb_no_context", "abstractness",
    "emotionality", "coherence", "metaphors_before",
]  # fmt: skip
_USER_FILE_READERS: dict[str, Callable[[Source], pd.DataFrame]] = {
    "concreteness": read_concreteness,
    "emotions": read_emotions,
    "affect": read_affect,
    "acquisition": read_acquisition,
    "counts": read_counts,
    "graded_sentences": judgements.read_dunn_ratings,
}

type Loader = Callable[[], pd.DataFrame]
LOADERS: dict[str, Loader] = {}


def load_dataset(name: str, file: Source | None = None, sample: bool = False) -> pd.DataFrame:
    """Load a dataset, downloading its files if necessary.

    Parameters
    ----------
    name : str
        - Study 1: "items", "votes".
        - Norms: "concreteness", "emotions", "affect", "acquisition", "similarities".
        - Corpora: "counts", "bnc_counts", "treebank".
        - VUAMC: "metaphors", "literal_verbs", "ratings", "vua_words".
        - Mohammad et al.: "graded_sentences", "mohx".
        - WordNet and SemCor: "senses", "sense_examples", "sense_uses".
        - Model-labelled judgements: "labels", "expression_labels", "mined_check".
        - Results of `make scores`: "mined", "attempts", "features".
    file : str, Path or pandas.DataFrame, optional
        A replacement for "concreteness", "emotions", "affect", "acquisition", "counts" or "graded_sentences". For
        "counts", the value "bnc" selects "bnc_counts".
    sample : bool, default False
        Whether to read the invented stand-in from `data/sample`. "sense_examples" and "sense_uses" have none.

    Returns
    -------
    pandas.DataFrame
        The columns are listed in the docstring of `LOADERS[name]`.

    Raises
    ------
    InputError
        If `name` is unknown, or `file` is invalid or not supported for `name`.
    Unavailable
        If a file cannot be downloaded, or fails its checksum.
    """
    check_choice("dataset", name, LOADERS)
    if name == "counts" and is_bnc(file):
        return load_dataset("bnc_counts", sample=sample)
    if isinstance(file, pd.DataFrame) or file:
        if name not in _USER_FILE_READERS:
            raise InputError(f"`file` is not supported for name={name!r}, only for: {', '.join(_USER_FILE_READERS)}.")
        return _USER_FILE_READERS[name](file)
    return _load_sample(name) if sample else LOADERS[name]()


def is_bnc(source: object) -> bool:
    """Return whether `source` is the keyword "bnc", for the BNC's published counts, and not the name of a file."""
    return isinstance(source, str) and source.lower() == "bnc" and not Path(source).is_file()


def fetch_running_text(sample: bool = False) -> Path:
    """Return the path of the Brown Corpus as plain text, or of the sample corpus."""
    return SAMPLE / "corpus" if sample else readers.extract_brown_text(*_fetch_files("nltk_data/corpora/brown"))


def fetch_all_files() -> None:
    """Download or verify every dataset's files, so that a missing one stops a run before any long computation."""
    _fetch_files("")


def _fetch_files(*prefixes: str) -> list[Path]:
    return [sources.fetch_file(name) for prefix in prefixes for name in sources.list_file_names(prefix)]


def _load_sample(name: str) -> pd.DataFrame:
    if name == "treebank":
        return readers.read_treebank(SAMPLE / "treebank.conllu")
    return _read_project_csv(SAMPLE / f"{name.removeprefix('bnc_')}.csv")


def _read_project_csv(file: Path) -> pd.DataFrame:
    return pd.read_csv(file, keep_default_na=False, na_values=dict.fromkeys(_NULLABLE_COLUMNS, ""))


def _register_loader(loader: Loader) -> Loader:
    """Register the function `_load_NAME` as the loader of the dataset NAME."""
    LOADERS[loader.__name__.removeprefix("_load_")] = loader
    return loader


@_register_loader
def _load_items() -> pd.DataFrame:
    """Return a row for each of Piccirilli & Schulte im Walde's 1,000 discourses.

    - `id`.
    - `before`, `after`: the text around the slot. `metaphorical`, `literal`: the two candidates for it.
    - `pair`: the candidates' lemmas, also split into `verb_metaphorical`, `verb_literal` and `argument`, whose
      `relation` to the verb is "subject" or "object".
    - `original`: the writer's choice, "metaphorical" or "literal". `verbatim`: whether the writer's words were exactly
      that candidate.
    - `human`: the choice of at least 70% of the regular workers, or missing.
    - `vote_share`: the share of their votes for the metaphor.
    - `discourse_rating`: their mean rating of the discourse as metaphorical or literal.
    """
    return discourses.read_discourses()


@_register_loader
def _load_votes() -> pd.DataFrame:
    """Return a row for each vote on a discourse.

    - `id`: the item's. `filed_under`: the id in the published file, which is wrong for two items.
    - `worker`, and `regular`: whether that worker cast at least 20 votes.
    - `vote`: "metaphorical" or "literal".
    """
    return discourses.read_votes()


@_register_loader
def _load_concreteness() -> pd.DataFrame:
    """Return Brysbaert et al.'s norms: `word`, `concreteness` (1 to 5) and the dominant `word_class`."""
    return read_concreteness(*_fetch_files("concreteness/"))


@_register_loader
def _load_emotions() -> pd.DataFrame:
    """Return Buechel & Hahn's norms: `word`, `joy`, `anger`, `sadness`, `fear` and `disgust`."""
    return read_emotions(*_fetch_files("emotion/"))


@_register_loader
def _load_affect() -> pd.DataFrame:
    """Return Warriner et al.'s norms: `word`, `valence` and `arousal` (1 to 9)."""
    return read_affect(*_fetch_files("affect/"))


@_register_loader
def _load_acquisition() -> pd.DataFrame:
    """Return Kuperman et al.'s norms: `word` and `age_of_acquisition`, in years."""
    return read_acquisition(*_fetch_files("acquisition/"))


@_register_loader
def _load_similarities() -> pd.DataFrame:
    """Return SimLex-999: the `first` and `second` word, and their `similarity` (0 to 10)."""
    return readers.read_simlex()


@_register_loader
def _load_counts() -> pd.DataFrame:
    """Return the reference corpus's contexts: `verb`, `subject`, `object` and `count`. An absent argument is ""."""
    return shipped.read_counts()


@_register_loader
def _load_bnc_counts() -> pd.DataFrame:
    """Return Evert's BNC contexts: `verb`, `subject`, `object` and `count`. One of the two arguments is always ""."""
    return readers.read_bnc_arguments(*_fetch_files("bnc-arguments/"))


@_register_loader
def _load_treebank() -> pd.DataFrame:
    """Return the English Web Treebank's development sentences: the `document` number, `text` and `conllu` lines."""
    return readers.read_treebank(*_fetch_files("ud-ewt/"))


@_register_loader
def _load_metaphors() -> pd.DataFrame:
    """Return a row for each metaphorical use of a lexical verb in VUAMC that has a novelty score.

    - `id`: the token's, as in "literal_verbs", "ratings" and "vua_words".
    - `verb`, `particle`: the lemma, and the particle of a phrasal verb or "".
    - `left`, `word`, `right`: the sentence, split at the verb.
    - `novelty`: Do Dinh et al.'s score, from -1 (conventional) to 1 (novel).
    """
    return vuamc.read_metaphors(*_fetch_files("vuamc/"))


@_register_loader
def _load_literal_verbs() -> pd.DataFrame:
    """Return VUAMC's non-metaphorical lexical verbs: `id`, `verb`, `particle`, `left`, `word` and `right`."""
    return vuamc.read_literal_verbs(*_fetch_files("vuamc/"))


@_register_loader
def _load_ratings() -> pd.DataFrame:
    """Return a row for each VUAMC verb token that Parde & Nielsen rated, in the layout of Dunn's table.

    - `id`, `verb`, `sentence`.
    - `l1`: the mean rating, rescaled from 0-3 to 0-1. `l2`: the share of ratings above 0.
    """
    return vuamc.read_rated_verbs(*_fetch_files("vuamc/", "parde-nielsen/"))


@_register_loader
def _load_vua_words() -> pd.DataFrame:
    """Return a row for each word and punctuation mark of VUAMC, split as in the VUA shared task.

    - `id`, `word`, `lemma`, `word_class`, the `sentence` index in the corpus, the `text` name and its `genre`.
    - `part`: "training", "held out" (every seventh training text of each genre) or "test".
    - `task_verb`, `task_content`: whether the task lists the word as a verb, and as a content word of a test text.
    - `metaphor`: the task's label for a listed word, else the corpus's. `novelty`: as in "metaphors", or missing.
    """
    return vuamc.read_task_words(*_fetch_files("vuamc/", "vua-task/"))


@_register_loader
def _load_graded_sentences() -> pd.DataFrame:
    """Return Mohammad et al.'s rated sentences, in the layout of Dunn's table.

    - `verb`, `sentence`.
    - `l1`, `l2`: both the share of raters who chose metaphorical.
    """
    return readers.read_graded_sentences(*_fetch_files("mohammad/Data-metaphoric"))


@_register_loader
def _load_mohx() -> pd.DataFrame:
    """Return MOH-X: the verb's `lemma`, the label `metaphor`, and the sentence as `left`, `word` and `right`."""
    return readers.read_mohx(*_fetch_files("mohammad/MOH-X"))


@_register_loader
def _load_senses() -> pd.DataFrame:
    """Return a row for each sense of each WordNet verb, in WordNet's order.

    - `verb`, `phrase`: the entry's first word and the rest, such as *take* and *place*.
    - `sense`: the synset's name, with its `gloss`, up to five `synonyms` and one `example` or "".
    - `field`: the lexicographer file, such as verb.motion. `group`: the alphabetically first synset of its verb group.
    """
    return wordnet.read_senses(*_fetch_files(_WORDNET))


@_register_loader
def _load_sense_examples() -> pd.DataFrame:
    """Return WordNet's examples of verb senses: `verb`, `sense`, and the example as `left`, `word` and `right`."""
    return wordnet.read_examples(*_fetch_files(_WORDNET))


@_register_loader
def _load_sense_uses() -> pd.DataFrame:
    """Return SemCor's tagged verbs: `id`, `verb`, `particle`, `sense`, and the sentence as `left`, `word`, `right`."""
    return wordnet.read_sense_uses(*_fetch_files(_WORDNET, "nltk_data/corpora/semcor"))


@_register_loader
def _load_labels() -> pd.DataFrame:
    """Return the model-labelled WordNet senses of verb uses, described in labels/INSTRUCTIONS.md.

    - `task`, and `labeller`: the run that gave the label.
    - `id`, `verb`: the use's. `sense`: the matching sense, if there is one.
    """
    return _read_project_csv(_LABELS / "labels.csv")


@_register_loader
def _load_expression_labels() -> pd.DataFrame:
    """Return a use's `id` and two model labels, `category` and `category_second`. See labels/EXPRESSIONS.md."""
    return _read_project_csv(_LABELS / "expressions.csv")


@_register_loader
def _load_mined() -> pd.DataFrame:
    """Return a row for each mined item, without its text. Only items of the confirming set have scores.

    - `id`, `pair`, `original`: as in "items". `set`: "confirming" or "choosing".
    - `part`, `file`, `start`: the sentence's location in the reference corpus. `wikipedia`: whether it is from there.
    - `causal`: GPT-2's score. `causal_last_sentence`: the same without the preceding sentences.
    - `causal_verb`, `causal_verb_no_context`: its score for the verb alone, with and without the text before the slot.
    - `abstractness`, `emotionality`, `coherence`: those predictors' scores.
    - `metaphors_before`: the share of metaphors among the words of the preceding sentences.
    """
    return pd.read_csv(SCORES / "mined.csv")


@_register_loader
def _load_mined_check() -> pd.DataFrame:
    """Return each confirming item's `id` and the model labels `same_meaning` and `grammatical`. See scores/CHECK.md."""
    return pd.read_csv(SCORES / "mined_check.csv")


@_register_loader
def _load_attempts() -> pd.DataFrame:
    """Return a row for each candidate configuration of the combined predictor, the best first.

    - `causal_model`, `extras`: the configuration. Optional feature groups are joined by " + ".
    - `loss_prefix`, `accuracy_prefix`: log loss and accuracy on the choosing items, from the text before the slot.
    - `loss_both`, `accuracy_both`: the same from the text on both sides.
    """
    return pd.read_csv(SCORES / "attempts.csv")


@_register_loader
def _load_features() -> pd.DataFrame:
    """Return each discourse's `id` and the combined predictor's features, in columns named "kind: feature"."""
    return pd.read_csv(SCORES / "features.csv")
