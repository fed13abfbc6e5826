"""`Run`, through which a notebook validates its parameters, loads data, and records and saves its results."""

import html
import io
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import display

from metaphoricity.datasets import catalogue, shipped
from metaphoricity.pom_index import query
from metaphoricity.pom_index.clustering import PAPER_CUTOFFS
from metaphoricity.pom_index.lexicon import add_percentiles
from metaphoricity.pom_index.selection import THRESHOLDS
from metaphoricity.pom_index.vectors import load_reference_vectors, train_vectors
from metaphoricity.report import layout, saving, style
from metaphoricity.report.notebooks import LEXICON, SUMMARIES, list_dependencies
from metaphoricity.report.parameters import Session
from metaphoricity.report.prose import escape_markdown, say
from metaphoricity.report.provenance import check_models, collect_provenance, get_file_times, get_input_paths
from metaphoricity.report.results import (
    REPORTS,
    SAMPLE_NOTICE,
    ComparedValue,
    compare_with_paper,
    format_comparisons,
    get_paper_figure,
    get_paper_format,
    read_published_headlines,
    write_table,
)
from metaphoricity.utils.errors import InputError
from metaphoricity.utils.filesystem import hash_values
from metaphoricity.utils.stats import Estimate

if TYPE_CHECKING:
    from gensim.models import KeyedVectors

RUN_DIRECTORY_VARIABLE = "METAPHORICITY_RUN"  # set by `make report`; if unset, each run gets a new output directory
_HEADLINE_TOLERANCE = 0.001


class Run:
    """One execution of a notebook. Outputs accumulate in the temporary directory `folder` until `save` is called.

    Once a parameter has changed, every method that records a result raises `InputError`.

    Parameters
    ----------
    notebook : str
        The notebook's name without suffix, such as "06_cloze".
    namespace : dict
        The notebook's `globals()`. Its parameters are validated, and coerced in place to the types of their defaults.
    model_is_masked : bool, default True
        Whether the parameter `model` must be a masked language model. If false, any encoder is accepted.

    Attributes
    ----------
    sample : bool
        Whether the sample replaces the real data.
    notice : str
        The warning to display with results from invented data, or "".
    is_full : bool
        Whether the run belongs to a report with the full profile.
    reports : Path
        The root directory for outputs that outlive the run.
    results : dict
        The contents of `results.json`: headlines, comparisons, findings and provenance.
    figures : dict
        The PNG bytes and the caption of each figure, keyed by name.

    Raises
    ------
    InputError
        If a parameter is unknown or has the wrong type, an input path does not exist, a model has the wrong
        architecture, or `results_folder` is not writable.
    Unavailable
        If a model cannot be loaded.
    """

    def __init__(self, notebook: str, namespace: dict[str, Any], model_is_masked: bool = True) -> None:
        self._notebook = notebook
        self._start_time = datetime.now()
        self._session = Session(notebook, namespace)
        parameters = self._session.parameters
        self._file_times = get_file_times(parameters)
        self.results: dict[str, Any] = {"headlines": {}, "comparisons": {}, "findings": {}, "data": {}}
        self.results |= collect_provenance(parameters)
        check_models(parameters, model_is_masked)

        self._run_directory = Path(value) if (value := os.environ.get(RUN_DIRECTORY_VARIABLE)) else None
        self.is_full = bool(self._run_directory and self._run_directory.name == "full")
        self.reports = self._get_reports_directory()
        self._results_directory = self._resolve_results_directory(parameters.get("results_folder", ""))
        self._temporary_directory: tempfile.TemporaryDirectory[str] | None = None
        self._saved_directory: Path | None = None

        self.sample = parameters["sample"]
        self.notice = SAMPLE_NOTICE if self.sample else ""
        self.figures: dict[str, tuple[bytes, str]] = {}
        style.apply_style()
        self._show_parameters()

    def _get_reports_directory(self) -> Path:
        if self._run_directory:
            return self._run_directory.parents[1]
        lab_directory = os.environ.get(saving.LAB_DIRECTORY_VARIABLE)
        return Path(lab_directory) / "results" if lab_directory else REPORTS

    def _resolve_results_directory(self, results_folder: str) -> Path:
        """Return the parent of the output directory that `save` creates outside a report."""
        if not results_folder:
            return (REPORTS / "runs" / "custom" if self.reports == REPORTS else self.reports).resolve()
        directory = Path(results_folder).expanduser().resolve()
        if not self._run_directory:
            saving.check_writable(directory)
        return directory

    def _show_parameters(self) -> None:
        if self.sample:
            say(f"**{SAMPLE_NOTICE}**")
        parameters = self.results["parameters"]
        if len(parameters) > 1 and self._notebook not in SUMMARIES:
            assignments = [f"{name}={value!r}" for name, value in parameters.items() if value not in ("", [])]
            say(escape_markdown(f"Run with {', '.join(assignments)}."))

    @property
    def folder(self) -> Path:
        """The temporary directory for this run's files. `save` publishes everything in it.

        `save` then deletes the directory. A later access creates a new one, with a copy of the saved files.
        """
        if self._temporary_directory is None:
            self._temporary_directory = tempfile.TemporaryDirectory(prefix="metaphoricity-")
            directory = Path(self._temporary_directory.name, self._notebook)
            directory.mkdir()
            if self._saved_directory and self._saved_directory.is_dir():
                shutil.copytree(self._saved_directory, directory, dirs_exist_ok=True)
        return Path(self._temporary_directory.name, self._notebook)

    def load(self, dataset: str, file: str = "") -> pd.DataFrame:
        """Return `dataset`, from `file` if given and otherwise from the real or sample data, and record its hash."""
        return self.record_input(dataset, catalogue.load_dataset(dataset, file, self.sample))

    def record_input(self, name: str, data: pd.DataFrame) -> pd.DataFrame:
        """Record the hash of `data` in the provenance under `name`, and return `data`."""
        self._record_result("data", name, hash_values(data))
        return data

    def get_example(self, name: str) -> Path:
        """Return the path of the sample file `name`, and mark the run's results as invented."""
        if not self.notice:
            self.notice = "You named no input, so this run is on an invented example. No number here is a result."
            say(f"**{self.notice}**")
        return catalogue.SAMPLE / name

    def label_sample_data(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table`, with the column `data` set to "sample" if the run uses invented data."""
        return table.assign(data="sample") if self.notice else table

    def get_result_path(self, notebook: str, file: str) -> Path:
        """Return the path of another notebook's output `file`: this report's, or outside a report the published one.

        An empty `notebook` selects the aggregated tables. Raises `InputError` if `notebook` is not a dependency.
        """
        if notebook and notebook not in list_dependencies(self._notebook):
            raise InputError(
                f"{self._notebook} reads from {notebook}, which list_dependencies in report/notebooks.py omits."
            )
        return self._run_directory / notebook / file if self._run_directory else REPORTS / file

    def lexicon(
        self,
        counts_file: str = "",
        vectors: str | KeyedVectors = "",
        thresholds: Sequence[float] = THRESHOLDS,
        seed: int = 0,
        recompute: bool = False,
    ) -> pd.DataFrame:
        """Return the POM lexicon, and record its hash.

        In a report, a notebook that calls `run.lexicon` runs after notebook 11 and gets that notebook's lexicon,
        whatever the arguments. Outside a report, the result is what notebook 11 would compute from the arguments.

        Parameters
        ----------
        counts_file : str, optional
            A table of counts, or "bnc". The default is the reference corpus, or the sample.
        vectors : str or KeyedVectors, optional
            Word vectors or their file. The default is the vectors of the counts.
        thresholds : sequence of float, optional
            The candidate Birch thresholds.
        seed : int, default 0
            The random seed.
        recompute : bool, default False
            Whether to recompute the reference corpus's lexicon instead of reading the shipped one.

        Returns
        -------
        DataFrame
            A row for each verb, with the columns of `mp.pom`.
        """
        if self._run_directory and self._notebook != LEXICON:
            lexicon_path = self.get_result_path(LEXICON, "tables/pom_lexicon.csv")
            return self.record_input("lexicon", shipped.read_lexicon(lexicon_path))
        options: dict[str, Any] = {"vectors": vectors or None, "thresholds": thresholds, "seed": seed}
        if self.sample or counts_file or recompute:
            options |= self._load_count_options(counts_file, vectors)
        lexicon = query.pom(**options)
        if options["vectors"] is not None:  # the shipped lexicon already has percentiles
            lexicon = add_percentiles(lexicon, lexicon)
        return self.record_input("lexicon", lexicon)

    def _load_count_options(self, counts_file: str, vectors: str | KeyedVectors) -> dict[str, Any]:
        """Return the `counts`, `cutoffs` and `vectors` with which `query.pom` computes a new lexicon."""
        has_user_counts = counts_file and not (self.sample or catalogue.is_bnc(counts_file))
        return {
            "counts": self.load("counts", counts_file),
            "cutoffs": None if has_user_counts else PAPER_CUTOFFS,
            "vectors": vectors or self.load_vectors(counts_file),
        }

    def load_vectors(self, counts_file: str = "", vectors_file: str = "") -> KeyedVectors:
        """Return the vectors of `vectors_file`, else of `counts_file` or the sample, else of the reference corpus."""
        if vectors_file:
            with self.capture_warnings("Vectors"):
                return query.load_vectors(vectors_file)
        if self.sample or counts_file:
            return train_vectors(self.load("counts", counts_file))
        return load_reference_vectors()

    @contextmanager
    def capture_warnings(self, topic: str) -> Iterator[None]:
        """Record and display the `UserWarning`s raised in the block as one finding under `topic`."""
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
            yield
        if text := " ".join(str(warning.message) for warning in caught if warning.category is UserWarning):
            self._record_result("findings", topic, text)
            say(escape_markdown(text))

    def table(
        self,
        name: str,
        table: pd.DataFrame | pd.Series,
        title: str,
        formats: Mapping[str, str] | None = None,
        rows: int | None = None,
        publish: bool = True,
    ) -> None:
        """Display a table, and write all of it as CSV and the displayed part as LaTeX.

        Parameters
        ----------
        name : str
            The files' stem, unique across all notebooks.
        table : DataFrame or Series
            The data. An index other than row numbers is included.
        title : str
            The caption.
        formats : mapping of str to str, optional
            The columns to display, each with its format specification. A column with `_low` and `_high` companions
            is displayed with that interval. By default all columns are displayed.
        rows : int, optional
            The maximum number of rows to display. With 0 the table is only written as CSV.
        publish : bool, default True
            If false, the files go to `exports/`, which `make publish` skips. Use this for third-party data.
        """
        self._session.check_unchanged()
        table = pd.DataFrame(table)
        cells = layout.format_cells(style.format_columns(table[:rows], formats) if formats else table[:rows])
        title = self._annotate_title(title, len(cells), len(table))
        flat_table = self.label_sample_data(table.reset_index(drop=layout.has_default_index(table)))
        write_table(flat_table, self.folder / ("tables" if publish else "exports") / name, title, cells)
        if len(cells):
            markup = _render_caption("table", name, f"<b>{html.escape(title)}</b>")
            markup += f'<div class="wide">{layout.render_html(cells)}</div>'
        else:
            markup = _render_caption("table", name, html.escape(f"{title}: saved as {name}.csv."))
        display({"text/html": markup}, raw=True)

    def _annotate_title(self, title: str, displayed_count: int, row_count: int) -> str:
        if 0 < displayed_count < row_count:
            title += f" (the first {displayed_count} of {row_count:,} rows)"
        elif displayed_count < row_count:
            title += f" ({row_count:,} rows)"
        return f"{title} (sample data)" if self.notice else title

    def figure(self, name: str, caption: str) -> None:
        """Display and close the current Matplotlib figure, and write it as PNG and PDF.

        Parameters
        ----------
        name : str
            The files' stem, unique across all notebooks.
        caption : str
            The caption, which is also the image's alternative text.
        """
        figure = plt.gcf()
        plt.close(figure)
        self._session.check_unchanged()
        if self.notice:
            figure.text(1, 0, "Sample data", ha="right", va="top", color="firebrick", weight="bold")
        directory, buffer = self.folder / "figures", io.BytesIO()
        directory.mkdir(exist_ok=True)
        figure.savefig(buffer, format="png", bbox_inches="tight")
        figure.savefig(directory / f"{name}.pdf", bbox_inches="tight", metadata={"CreationDate": None})
        png = buffer.getvalue()
        (directory / f"{name}.png").write_bytes(png)
        self.figures[name] = png, caption
        _show_figure(name, png, caption)

    def repeat_figure(self, notebook: str, name: str, caption: str) -> None:
        """Display the figure `name` that `notebook` wrote, with a new `caption`."""
        _show_figure(name, self.get_result_path(notebook, f"figures/{name}.png").read_bytes(), caption)

    def headline(self, name: str, estimate: Estimate | float) -> None:
        """Record a main result for `headline.csv`, and display the published value if it differs.

        Parameters
        ----------
        name : str
            The result's identifier, unique across all notebooks.
        estimate : Estimate or float
            The value, with or without an interval.
        """
        values = list(estimate) if isinstance(estimate, Estimate) else [float(estimate), None, None]
        self._record_result("headlines", name, values)
        value = values[0] or 0.0
        published = read_published_headlines()["value"].get(name, value)
        if not (self.sample or self.is_full) and abs(published - value) >= _HEADLINE_TOLERANCE:
            say(f"This run gives {value:.3f} for `{name}`. With the full profile, we published {published:.3f}.")

    def finding(self, topic: str, text: str) -> None:
        """Display a conclusion, and record it for `findings.csv` or for a user's results page.

        Parameters
        ----------
        topic : str
            A label, unique in this notebook. The overview quotes the findings whose topic is "Verdict".
        text : str
            The conclusion, as Markdown for `say`.
        """
        self._record_result("findings", topic, text)
        say(text)

    def by_hand(self, worked: float, computed: float, function: str = "mp.predict") -> None:
        """Display the result of a worked example beside the library's, and record both for the tests to compare.

        Parameters
        ----------
        worked : float
            The value that the notebook calculated step by step.
        computed : float
            The value that the library returned.
        function : str, default "mp.predict"
            The name of the function that returned `computed`.
        """
        self.results["by_hand"] = [float(worked), float(computed)]
        say(f"By hand we have **{worked:.3f}**, and `{function}` gives **{computed:.3f}**.".replace("**-", "**−"))

    def compare(
        self, figure: str, ours: ComparedValue, reason: str = "", substitute: bool = False, detail: str = ""
    ) -> None:
        """Record whether a result reproduces a value from one of the papers, for `paper_comparison.csv`.

        Parameters
        ----------
        figure : str
            The value's name in `datasets/paper_figures.csv`.
        ours : Estimate, float, str or None
            This run's result. None and NaN give the verdict "cannot be checked".
        reason : str, optional
            An explanation to append to the verdict.
        substitute : bool, default False
            Whether `ours` comes from other data than the paper's.
        detail : str, optional
            A suffix that distinguishes several comparisons with the same `figure`.

        Raises
        ------
        KeyError
            If `figure` is not in `datasets/paper_figures.csv`.
        """
        paper_value, format_spec = get_paper_figure(figure), get_paper_format(figure)
        comparison = compare_with_paper(paper_value, ours, format_spec, reason, substitute, self.sample)
        self._record_result("comparisons", figure + detail, comparison)

    def show_comparisons(self) -> None:
        """Display and write the table of the comparisons that `compare` has recorded."""
        comparisons = pd.DataFrame.from_dict(self.results["comparisons"], orient="index").rename_axis("figure")
        name = f"against_the_paper_{self._notebook[:2]}"
        self.table(name, format_comparisons(comparisons), "The paper's figures beside ours")

    def save(self) -> None:
        """Copy `folder` and `results.json` to the output directory. Call this last, so that a failed run saves nothing.

        In a report the output directory is `reports/runs/PROFILE/NOTEBOOK`. Otherwise it is a new directory, named
        by the notebook, the input, the start time and a hash of the results, and links to its files are displayed.

        Raises
        ------
        InputError
            If a parameter or an input file has changed since the run began.
        """
        self._session.check_unchanged()
        if get_file_times(self._session.parameters) != self._file_times:
            raise InputError("An input file changed after this run began. Run all cells again, from the top.")
        (self.folder / "results.json").write_text(json.dumps(self.results, indent=1), encoding="utf-8")
        if self._run_directory:
            self._saved_directory = self._run_directory / self._notebook
            shutil.copytree(self.folder, self._saved_directory, dirs_exist_ok=True)
        else:
            self._saved_directory = saving.save_directory(self.folder, self._get_output_directory())
            saving.show_links(self._saved_directory)
        if self._temporary_directory:  # papermill may kill the kernel before its finalizers delete the user's texts
            self._temporary_directory.cleanup()
            self._temporary_directory = None

    def _get_output_directory(self) -> Path:
        input_paths = (paths[0] for paths in get_input_paths(self._session.parameters).values())
        return self._results_directory / saving.format_directory_name(
            self._notebook, next(input_paths, None), self._start_time, hash_values(self.results)
        )

    def _record_result(self, kind: str, name: str, value: object) -> None:
        self._session.check_unchanged()
        self.results[kind][name] = value


def _show_figure(name: str, png: bytes, caption: str) -> None:
    display({"image/png": png, "text/plain": caption}, metadata={"image/png": {"alt": caption}}, raw=True)
    display({"text/html": _render_caption("figure", name, f"<i>{html.escape(caption)}</i>")}, raw=True)


def _render_caption(kind: str, name: str, markup: str) -> str:
    """Return a caption in the form that `pages.py` matches to add download links."""
    return f'<p class="caption tex2jax_ignore" id="{kind}-{name}">{markup}</p>'
