"""Reference models for heterogeneous graphs."""
