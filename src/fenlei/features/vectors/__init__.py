"""Pretrained word vectors: their file formats, and texts as sums of them."""
