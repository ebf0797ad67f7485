"""A fitted model checked on new rows: its measures, a verdict, and the columns that have moved."""
