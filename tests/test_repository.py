import re
import subprocess
import sys
import tomllib

import nbformat
import pandas as pd
import pytest
import yaml

import metaphoricity as mp
from metaphoricity.report.notebooks import read_defaults
from metaphoricity.utils.filesystem import CHECKOUT

NOTEBOOKS = sorted((CHECKOUT / "notebooks").glob("*.ipynb"))


def test_every_file_names_the_same_python_and_gensim():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    python = (CHECKOUT / ".python-version").read_text().strip()
    for_conda = yaml.safe_load((CHECKOUT / "environment.yml").read_text())["dependencies"]
    assert project["requires-python"] == f">={python}"
    assert for_conda == [f"python={python}", "pip", *project["optional-dependencies"]["vectors"]]


def test_without_gensim_the_lexicon_works_and_new_vectors_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "gensim", None)
    assert mp.pom(["see"])["pom"][0] > 0
    counts = pd.DataFrame({"verb": "see", "subject": "", "object": ["dog", "cat"], "count": 2})
    for vectors in (None, "vectors.txt"):
        with pytest.raises(mp.Unavailable, match="conda install -c conda-forge gensim"):
            mp.pom(["see"], counts=counts, vectors=vectors)


def test_importing_loads_nothing_heavy():
    script = "import sys, metaphoricity; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "metaphoricity.api" in loaded
    assert not {"torch", "transformers", "spacy", "sklearn", "gensim", "matplotlib", "requests"} & set(loaded)


def test_only_the_models_package_imports_torch_or_transformers():
    sources = (CHECKOUT / "lib").rglob("*.py")
    importing = [file for file in sources if re.search(r"(import|from) (torch|transformers)", file.read_text("utf-8"))]
    assert {file.parent.name for file in importing} == {"models"}


@pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
def test_committed_notebooks_are_small_and_hold_no_corpus_text_or_paths(file):
    cells = nbformat.read(file, 4).cells
    assert file.stat().st_size < 1_000_000
    assert not any(cell.outputs for cell in cells if "corpus-text" in cell.metadata.get("tags", []))
    texts = [
        str(output.get("text", "")) + output.get("data", {}).get("text/markdown", "")
        for cell in cells
        for output in cell.get("outputs", [])
    ]
    assert not re.search(r"Sample data|site-packages|/(home|Users|root|tmp|work)/", " ".join(texts))


@pytest.mark.slow
def test_no_discourse_is_in_the_repository(mirror):
    published = [*NOTEBOOKS, *(CHECKOUT / "reports" / "tables").glob("*"), *(CHECKOUT / "docs").glob("*.md")]
    text = " ".join(file.read_text("utf-8") for file in published)
    assert not [prefix for prefix in mp.load_discourses()["before"].str[:40] if prefix in text]


def test_the_readme_quotes_the_published_headlines():
    """Each figure in the README's table is followed by its name in headline.csv."""
    headline = pd.read_csv(CHECKOUT / "reports" / "tables" / "headline.csv").set_index("name")
    quoted = re.findall(r"\| (−?[\d.]+%?) \[(\S+), (\S+)\] \| `(\w+)` \|", (CHECKOUT / "README.md").read_text("utf-8"))
    assert len(quoted) >= 10
    for *figures, name in quoted:
        for figure, value in zip(figures, headline.loc[name], strict=True):
            digits = figure.rstrip("%").replace("−", "-")
            scale, decimals = 100 if figure.endswith("%") else 1, len(digits.partition(".")[2])
            assert float(digits) == pytest.approx(scale * value, abs=0.51 * 10**-decimals), name


@pytest.mark.parametrize("notebook", ["20_ranking", "15_robustness"])
def test_the_readme_and_the_front_page_have_the_published_verdict(notebook):
    findings = pd.read_csv(CHECKOUT / "reports" / "tables" / "findings.csv")
    verdict = findings.query("notebook == @notebook and topic == 'Verdict'")["finding"].item()
    assert verdict in " ".join((CHECKOUT / "README.md").read_text("utf-8").split())
    assert verdict in (CHECKOUT / "notebooks" / "00_overview.ipynb").read_text("utf-8")


def test_the_docs_links_lead_to_files():
    for page in [*CHECKOUT.glob("*.md"), *CHECKOUT.glob("docs/*.md"), *CHECKOUT.glob("data/sample/*.md")]:
        links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
        assert [link for link in links if not (page.parent / link).exists()] == [], page.name


def test_every_parameter_is_documented():
    manual = (CHECKOUT / "docs" / "parameters.md").read_text("utf-8")
    assert {name for file in NOTEBOOKS for name in read_defaults(file.stem) if f"`{name}`" not in manual} == set()


def test_the_citation_has_the_packages_version():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHECKOUT / "CITATION.cff").read_text("utf-8"))["version"] == project["version"]


def test_each_package_imports_only_from_those_above_it_in_the_documented_layout():
    layout = re.findall(r"^\| `(\w+)(?:/|\.py)` \|", (CHECKOUT / "docs" / "extending.md").read_text("utf-8"), re.M)
    library = CHECKOUT / "lib" / "metaphoricity"
    for file in set(library.rglob("*.py")) - {library / "__init__.py"}:
        package = file.relative_to(library).parts[0].removesuffix(".py")
        imported = set(re.findall(r"from metaphoricity(?:\.| import )(\w+)", file.read_text("utf-8")))
        assert imported <= set(layout[: layout.index(package) + 1]), file


@pytest.mark.parametrize("file", NOTEBOOKS, ids=lambda file: file.stem)
def test_papermill_can_read_every_parameter(file, caplog):
    import papermill

    papermill.inspect_notebook(file)
    assert "Unable to parse" not in caplog.text
