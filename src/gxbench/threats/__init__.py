"""Threat models, and the referee who applies one."""
