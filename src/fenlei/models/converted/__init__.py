"""Models that the fastText program trained, read without it and answering as it does."""
