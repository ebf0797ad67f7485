"""From new rows, as the user has them, to predictions and the warnings that go with them."""
