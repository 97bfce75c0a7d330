"""A file for each format, each yielding a `Table`."""
