"""The review sheet: fenlei's own columns, and the corrections that come back in them."""
