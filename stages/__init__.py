"""The studies: one folder each, and `common` for what they share."""
