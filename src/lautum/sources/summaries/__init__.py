"""From a source's rows to statistics that may be shared."""
