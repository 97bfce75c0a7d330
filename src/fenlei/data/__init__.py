"""Rows in memory, and no file: datasets, examples, targets, copies and splits."""
