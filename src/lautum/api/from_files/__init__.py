"""From files to a model, a summary or predictions. Notes are returned, and never printed."""
