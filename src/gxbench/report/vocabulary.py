"""What a report calls its targets, the parts of them that an explanation ranks, and an attack's edits."""

from collections.abc import Mapping
from typing import Any, NamedTuple

_IN_A_MOLECULE = {"edges": "bonds", "nodes": "atoms", "features": "features"}


class Vocabulary(NamedTuple):
    target: str
    parts: str
    edit: str  # what one does


def vocabulary_of(settings: Mapping[str, Any]) -> Vocabulary:
    over = settings.get("over", "edges")
    if settings["threat"] == "analogue":
        return Vocabulary("molecule", _IN_A_MOLECULE[over], "adds, removes or exchanges one terminal atom")
    return Vocabulary(settings.get("task", {}).get("level") or "node", over, "adds or removes one edge")
