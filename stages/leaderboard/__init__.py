"""Every explainer under the strongest attack, beside its accuracy and fidelity."""
