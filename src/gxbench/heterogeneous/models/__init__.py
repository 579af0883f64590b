"""Node classifiers for heterogeneous graphs."""
