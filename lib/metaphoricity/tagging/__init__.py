"""Metaphor and novelty of a word in its sentence."""
