"""The experiments that the DVC pipelines run, one package each, with their tables, figures and pages."""
