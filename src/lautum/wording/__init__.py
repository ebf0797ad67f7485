"""Results in words and digits, for the terminal and the report."""
