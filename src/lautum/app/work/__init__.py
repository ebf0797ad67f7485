"""What runs in a worker process, in a folder that holds the files under the user's own names."""
