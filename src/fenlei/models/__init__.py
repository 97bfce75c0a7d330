"""One file for each family of model, behind one small protocol."""
