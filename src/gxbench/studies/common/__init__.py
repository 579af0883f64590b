"""What the studies' pages share."""
