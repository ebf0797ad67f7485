"""A published table of coefficients as a source."""
