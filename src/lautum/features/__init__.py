"""Column types, and the maps from coded columns to the features that a model is linear in."""
