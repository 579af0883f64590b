"""Every explainer on ten tasks, ranked by the faithfulness that survives an attack."""
