"""Finding a table's header, its text and label columns, and what its labels mean."""
