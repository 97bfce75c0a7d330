"""Choosing what people should look at: rows to label, and phrases that are rising."""
