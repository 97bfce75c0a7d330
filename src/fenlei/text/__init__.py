"""Normalising, segmenting and stop words."""
