"""The problems that several experiments share, each exact and simulated."""
