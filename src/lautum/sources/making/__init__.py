"""Making a summary: from passes over a table's parts, or from printed coefficients."""
