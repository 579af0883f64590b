"""Exact worst cases, from trying every admissible edit. docs/certificates.md defines the terms."""
