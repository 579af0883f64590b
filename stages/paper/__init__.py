"""The tables, figures and verdicts of the GXAttack paper, from per-target rows."""
