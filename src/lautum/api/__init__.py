"""The public objects, and the doors through which both Python and the command fit and summarize."""
