"""The Langevin samplers, their diagnostics, and the two learners by sampling."""
