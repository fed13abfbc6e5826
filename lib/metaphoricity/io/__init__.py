"""Readers and writers for users' tables, documents and vectors."""
