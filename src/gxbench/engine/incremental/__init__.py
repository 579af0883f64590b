"""The incremental back end: a model as formulas over rows, of which only those that an edit reaches are computed."""
