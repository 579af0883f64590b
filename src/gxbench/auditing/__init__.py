"""Run methods over many targets and emit tidy rows."""
