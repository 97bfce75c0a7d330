"""Choosing, blending and calibrating models on held-out rows."""
