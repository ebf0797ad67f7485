"""From the target's rows and the pooled sources to an average of candidates, and a model."""
