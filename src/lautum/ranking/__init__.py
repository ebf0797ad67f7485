"""Ranking frozen representations of the same rows by how well a linear head predicts from them."""
