"""Plumbing that knows nothing of graphs: errors, settings, seeds, files and compiled kernels."""
