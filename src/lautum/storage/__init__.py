"""Model, summary and network files. docs/saved-files.md has the format, and how to change it."""
