"""What a fit says of itself: figures, verdicts and coefficients."""
