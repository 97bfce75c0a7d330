"""Checks on a score, its model and its data. Each returns findings."""
