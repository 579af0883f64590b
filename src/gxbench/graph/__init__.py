"""Graphs, batches of edited copies, crops and scopes, and node and edge types."""
