"""Where batches run, and how finished ones are kept."""
