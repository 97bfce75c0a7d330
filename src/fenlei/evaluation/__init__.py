"""Scoring a model on rows that it never saw."""
