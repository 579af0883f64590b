"""The SynHIN paper's experiments."""
