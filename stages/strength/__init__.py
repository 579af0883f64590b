"""How strong the attacks are: against one another, against all pairs, and on each kind of model."""
