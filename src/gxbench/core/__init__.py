"""The two types that every method takes or returns: ragged rows, and explanations."""
