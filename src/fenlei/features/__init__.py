"""N-gram kernels, vocabulary and weighting."""
