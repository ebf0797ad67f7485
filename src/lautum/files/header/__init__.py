"""The table within a file: where its header is, its names, and which rows are data."""
