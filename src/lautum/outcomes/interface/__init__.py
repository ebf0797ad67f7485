"""The methods of `Outcome` and their defaults, a file for each job."""
