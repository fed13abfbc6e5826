"""Errors, the cache, file writing, progress bars and statistics."""
