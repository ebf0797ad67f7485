"""Using sources: their names are matched with the target's, and their moments aligned."""
