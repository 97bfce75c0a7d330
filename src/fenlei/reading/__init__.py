"""From the user's tables to a dataset, a codebook and rules."""
