"""English text: normalization, spelling, lemmas, parsing and argument roles."""
