"""The steps of the SynHIN generator."""
