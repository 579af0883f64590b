"""What a target is, and what a model's output means."""
