"""The page's screens, a file for each. They import no numerical library."""
