"""What every layer shares: errors, findings, names, limits, progress, threads and writing."""
