"""fenlei's own sheets: the columns that it adds, and the corrections that come back in them."""
