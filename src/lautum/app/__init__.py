"""The local page. It turns forms into the command's flags, and has `work` carry them out."""
