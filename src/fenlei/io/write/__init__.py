"""Writing tables, and a workbook's labelled copy."""
