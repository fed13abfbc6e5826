"""Corpus formats, and counts of verbs with their arguments."""
