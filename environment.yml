# What pip cannot install. The Makefile adds spaCy's English model, and the packages of pyproject.toml.
name: metaphoricity
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.14
  - pip
  - gensim>=4.4
