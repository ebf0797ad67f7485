"""`lautum sites`. Its `command` imports no numerical library until it runs."""
