"""The cost of time: how much larger the loss will be on rows later than the labelled ones."""
