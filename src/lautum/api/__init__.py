"""The public objects, and the fitting and summarizing that they share with the command."""
