"""Derived columns, learned from the source rows: calendars, and cross-fitted target encodings."""
