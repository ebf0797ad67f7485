"""How sites differ, as leave-sites-out cross-validation shows it."""
