"""Files in and out, the Dataset, copies and splits."""
