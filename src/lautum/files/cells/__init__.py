"""From a column's untyped cells to numbers, dates or categories."""
