"""Molecules: tables of SMILES, the named datasets, and edits. RDKit is imported on first use."""
