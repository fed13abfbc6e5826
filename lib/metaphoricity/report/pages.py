"""Render notebooks as HTML pages that work offline: the overview as `index.html`, and the rest in `pages/`."""

import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import nbformat
from filelock import FileLock
from nbconvert import HTMLExporter
from pygments.formatters import HtmlFormatter

from metaphoricity.report import browsers
from metaphoricity.report.layout import TEMPLATES, fill_template
from metaphoricity.report.notebooks import LEXICON, NOTEBOOKS, OVERVIEW, list_notebooks
from metaphoricity.report.results import PUBLISHED, REPORTS, SAMPLE_NOTICE
from metaphoricity.utils.filesystem import replace_directory, write_text

# Every table and figure, and every file that a user's results page links to.
_DOWNLOAD_PATTERNS = (
    *("tables/*", "exports/*", "figures/*", "summaries/*", "texts/*"),
    *("*_results*", "concordance.html", "corrections.xlsx", "words.csv"),
)
_DOWNLOAD_LABELS = {"table": {"csv": "CSV", "tex": "LaTeX"}, "figure": {"png": "PNG", "pdf": "PDF"}}
_CAPTION = re.compile(
    r'<p class="caption[^"]*" id="(?P<kind>table|figure)-(?P<name>\w+)">(?P<markup>.*?)</p>'
    r'(?P<table_start>\s*<div class="wide">)?',
    re.DOTALL,
)
_IMAGE = re.compile(r'<img (?=.*?id="figure-(?P<name>\w+)")(?P<attributes>[^>]*)>', re.DOTALL)
_NOTEBOOK_LINK = re.compile(r'<a href="(?P<name>\d\d_\w+)\.ipynb')


def render_site(site_directory: Path, run_directory: Path | None = None, sample: bool = False) -> Path:
    """Render the notebooks and files of `run_directory`, and return the path of `index.html`.

    Without `run_directory` the committed notebooks are rendered, and there is no discourse browser. `sample` adds
    the sample notice to every page.
    """
    notebooks = _read_notebooks(run_directory)
    lexicon_directory = run_directory / LEXICON / "tables" if run_directory else PUBLISHED
    browser_data = {"lexicon": browsers.build_lexicon_browser(lexicon_directory / "pom_lexicon.csv")}
    if run_directory:
        browser_data["discourses"] = browsers.build_discourse_browser(run_directory / "20_ranking", sample)

    site_directory.mkdir(parents=True, exist_ok=True)
    with FileLock(site_directory / ".lock"):  # the standard and the full profile share a site
        with replace_directory(site_directory / "pages") as pages_directory:
            downloads = _copy_downloads(run_directory, pages_directory / "files")
            site = _Site(notebooks, browser_data, downloads, run_directory, sample)
            for name in [*notebooks, *browser_data]:
                if name != OVERVIEW:
                    write_text(pages_directory / f"{name}.html", site.render_page(name))
            index_page = site.render_page(OVERVIEW)
        write_text(site_directory / "index.html", index_page)
    return site_directory / "index.html"


def _read_notebooks(run_directory: Path | None) -> dict[str, nbformat.NotebookNode]:
    notebooks = {}
    for name in list_notebooks():
        path = run_directory / name / "notebook.ipynb" if run_directory else NOTEBOOKS / f"{name}.ipynb"
        notebooks[name] = nbformat.read(path, 4)
        _simplify_cells(notebooks[name])
    return notebooks


def _simplify_cells(notebook: nbformat.NotebookNode) -> None:
    """Drop stderr (progress bars), and merge a code cell without output into the next so that they collapse as one."""
    cells: list[nbformat.NotebookNode] = []
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            if cells and cells[-1].get("outputs") == []:
                cell.source = f"{cells.pop().source.strip()}\n\n{cell.source}"
        cells.append(cell)
    notebook.cells = cells


def _copy_downloads(run_directory: Path | None, destination: Path) -> set[str]:
    """Copy the downloadable files of a run, or the published ones, and return their URLs relative to `destination`."""
    directories = [run_directory, *run_directory.glob("[0-9]*")] if run_directory else [REPORTS]
    urls = set()
    for directory in directories:
        for pattern in _DOWNLOAD_PATTERNS:
            for file in directory.glob(pattern):
                if not file.name.startswith("."):
                    url = file.relative_to(directory).as_posix().replace("exports/", "tables/")
                    (destination / url).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(file, destination / url)
                    urls.add(url)
    return urls


@dataclass
class _Site:
    """The pages of a site, keyed by name, and the files that they can link to."""

    notebooks: dict[str, nbformat.NotebookNode]
    browser_data: dict[str, browsers.BrowserData]
    downloads: set[str]
    run_directory: Path | None
    sample: bool

    def __post_init__(self) -> None:
        self._exporter = HTMLExporter(
            template_name="classic",
            template_file="page.html.j2",
            extra_template_paths=[str(TEMPLATES)],
            exclude_anchor_links=True,
        )

    def render_page(self, name: str) -> str:
        page = {
            "title": self._get_title(name),
            "notice": SAMPLE_NOTICE if self.sample else "",
            "profile": self.run_directory.name if self.run_directory else "full",
            "home": _get_page_url(OVERVIEW, name),
            "browsers": self._list_links(list(self.browser_data), name),
            "menu": [
                (_get_page_url(target, name), f"{target[:2]} {self._get_title(target)}")
                for target in self.notebooks
                if target != OVERVIEW
            ],
        }
        if name in self.browser_data:
            return render_browser_page(self.browser_data[name], page)
        return self._render_notebook(name, page)

    def _render_notebook(self, name: str, page: Mapping[str, object]) -> str:
        names = list(self.notebooks)
        index = names.index(name)
        result_files = sorted(self.run_directory.glob(f"{name}/*_results.*")) if self.run_directory else []
        page = {
            **page,
            "previous": self._list_links(names[max(0, index - 1) : index], name),
            "next": self._list_links(names[index + 1 : index + 2], name),
            "result_files": [file.name for file in result_files],
            "code_style": HtmlFormatter().get_style_defs(".highlight"),
        }
        body, _ = self._exporter.from_notebook_node(self.notebooks[name], {"page": page})
        files_url = "pages/files" if name == OVERVIEW else "files"
        download_urls = {file: f"{files_url}/{file}" for file in self.downloads}
        body = _IMAGE.sub(lambda match: _rewrite_image(match, download_urls), body)
        body = _CAPTION.sub(lambda match: _rewrite_caption(match, download_urls), body)
        return _NOTEBOOK_LINK.sub(lambda match: f'<a href="{_get_page_url(match["name"], name)}', body)

    def _get_title(self, name: str) -> str:
        if name in self.browser_data:
            return browsers.TITLES[name]
        return self.notebooks[name].cells[0].source.splitlines()[0].lstrip("# ")

    def _list_links(self, targets: list[str], source: str) -> list[tuple[str, str]]:
        return [(_get_page_url(target, source), self._get_title(target)) for target in targets]


def _get_page_url(target: str, source: str) -> str:
    """Return the URL of the page `target`, relative to the page `source`."""
    if source == OVERVIEW:
        return "index.html" if target == OVERVIEW else f"pages/{target}.html"
    return "../index.html" if target == OVERVIEW else f"{target}.html"


def render_browser_page(browser_data: browsers.BrowserData, page: Mapping[str, object]) -> str:
    """Return the HTML of a searchable table. `page` has the variables of `head.html.j2`."""
    return fill_template("browser.html.j2", {**page, "browser": browser_data})


def _rewrite_image(match: re.Match[str], download_urls: Mapping[str, str]) -> str:
    """Give an image its figure's anchor, and link it to the full-size file."""
    image = f'<img id="figure-{match["name"]}" {match["attributes"]}>'
    url = download_urls.get(f"figures/{match['name']}.png")
    return f'<a href="{url}">{image}</a>' if url else image


def _rewrite_caption(match: re.Match[str], download_urls: Mapping[str, str]) -> str:
    """Add download links to a caption. One with no table becomes a download link, or is removed if it has no file."""
    kind, name, markup = match["kind"], match["name"], match["markup"]
    if kind == "table" and not match["table_start"]:
        url = download_urls.get(f"tables/{name}.csv")
        title = re.sub(rf"</?b>|: saved as {name}\.csv\.$", "", markup)
        return f'<p id="table-{name}">Download as CSV: <a href="{url}">{title}</a></p>' if url else ""
    links = [
        f'<a href="{url}">{label}</a>'
        for suffix, label in _DOWNLOAD_LABELS[kind].items()
        if (url := download_urls.get(f"{kind}s/{name}.{suffix}"))
    ]
    content = f'{markup} <span class="downloads">{" ".join(links)} <a href="#{kind}-{name}">Link</a></span>'
    if kind == "figure":  # the anchor is on the image above
        return f'<p class="caption">{content}</p>'
    return f'<p class="caption" id="table-{name}">{content}</p>{match["table_start"]}'
