"""A user's inputs, checked, coded as numbers and screened for accidents."""
