"""Summary data, through templates, into one HTML file."""
