"""Which frozen representation of the same rows serves a linear head best."""
