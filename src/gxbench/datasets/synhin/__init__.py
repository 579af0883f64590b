"""SynHIN: heterogeneous graphs with ground-truth explanations."""
