"""The models of the sources that the first stage blends."""
