.DEFAULT_GOAL := help
.PHONY: help demo report publish html test test-quick lab bench tagger corpus scores

PROFILE ?= standard
CONDA ?= $(firstword $(foreach tool,micromamba mamba conda,$(shell command -v $(tool))))
PYTHON := .venv/bin/python
READY := .venv/.ready
PEER := .venv/peer
PACKAGES := import sysconfig; print(sysconfig.get_path("purelib"))
ENVIRONMENT ?= environment.yml
PARSER := spacy-model-en_core_web_sm=3.8

# Run the target's notebook in notebooks/build/, with its progress on the terminal.
define RUN_BUILD_NOTEBOOK
@mkdir -p reports/runs/build
@$(PYTHON) -m papermill notebooks/build/$@.ipynb reports/runs/build/$@.ipynb --no-progress-bar --stdout-file - --stderr-file -
endef

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export METAPHORICITY_DATA ?= $(CURDIR)/data
ifneq ($(wildcard ../shared/data/.),)
export METAPHORICITY_MIRROR ?= $(abspath ../shared/data)
endif

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-10s %s\n", $$1, $$2}' Makefile

demo: $(READY) ## Run every notebook on the sample, and write reports/demo/index.html
	@$(PYTHON) -m metaphoricity.report run demo

report: $(READY) ## Run every notebook on the real data, and write reports/index.html (PROFILE=full adds large models and sweeps)
	@$(PYTHON) -m metaphoricity.report run $(PROFILE)

publish: $(READY) ## Copy a finished full run's outputs, figures and tables into the tracked files
	@$(PYTHON) -m metaphoricity.report publish

html: $(READY) ## Render the committed notebooks to reports/published/index.html without running them
	@$(PYTHON) -m metaphoricity.report html

test: $(READY) ## Run the linter, the type checker and the tests
	$(PYTHON) -m ruff check .
	$(PYTHON) -m mypy
	$(PYTHON) -m pytest

test-quick: $(READY) ## Run the linter and the tests that need no notebook, browser or real model, in a minute or two
	$(PYTHON) -m ruff check .
	$(PYTHON) -m pytest --ignore tests/integration -m "not slow"

lab: $(READY) ## Open your own copies of the notebooks in JupyterLab, in my_notebooks/
	@$(PYTHON) -m metaphoricity.report lab $(OPTIONS)

tagger: $(READY) ## Train the shipped metaphor tagger again, in over an hour on one core; an interrupted run resumes
	$(RUN_BUILD_NOTEBOOK)

corpus: $(READY) ## Count the reference corpus and train its vectors again, in one to two hours on 2 cores; an interrupted run resumes
	$(RUN_BUILD_NOTEBOOK)

scores: $(READY) ## Mine and score the new items again, and fit the combined predictor, in about half an hour
	$(RUN_BUILD_NOTEBOOK)

bench: $(PEER)/.ready ## Time each job beside minicons, scikit-learn, spaCy or transformers (JOBS="cloze pom" picks some)
	$(PYTHON) tests/benchmarks/bench.py $(PEER)/bin/python $(JOBS)

# minicons needs transformers 4. Its environment borrows all else from ours, so both run on the same torch.
$(PEER)/.ready: $(READY)
	$(PYTHON) -m venv $(PEER)
	$(PYTHON) -c '$(PACKAGES)' > "$$($(PEER)/bin/python -c '$(PACKAGES)')/borrowed.pth"
	$(PEER)/bin/python -m pip install --quiet --no-warn-conflicts minicons==0.3.39 "transformers>=4,<5"
	touch $@

# The parser is installed from its address, since by name it would bring conda's own spaCy.
$(READY): $(ENVIRONMENT) pyproject.toml
	$(if $(CONDA),,$(error Install micromamba, mamba or conda first. Only conda-forge has gensim for Python 3.14))
	rm -rf .venv
	"$(CONDA)" env create --yes --quiet --prefix "$(CURDIR)/.venv" --file "$(ENVIRONMENT)"
	"$(CONDA)" install --yes --quiet --prefix "$(CURDIR)/.venv" \
		"$$("$(CONDA)" search --json --override-channels --channel conda-forge $(PARSER) | grep -o '[a-z]*://[^"]*\.conda' | tail -1)"
	$(PYTHON) -m pip install --quiet --root-user-action ignore --editable ".[vectors,notebooks,dask,checks]"
	touch $@
