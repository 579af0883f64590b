"""From the user's model to a private copy that is called as `model(x, edge_index, **rows)`."""
