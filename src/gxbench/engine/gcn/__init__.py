"""The tuned back end, for a plain GCN."""
