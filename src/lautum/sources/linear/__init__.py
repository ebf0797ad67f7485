"""The sources' linear model, and their loss expanded to second order about it."""
