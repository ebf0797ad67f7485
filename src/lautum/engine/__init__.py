"""The one solver: a Gibbs posterior over a linear head, with its evidence and left-out rows."""
