"""What a report calls its targets, and the parts of them that an explanation ranks."""

from collections.abc import Mapping
from typing import Any, NamedTuple


class Vocabulary(NamedTuple):
    target: str
    parts: str
    edit: str  # what one does


def vocabulary_of(settings: Mapping[str, Any]) -> Vocabulary:
    return Vocabulary(
        settings.get("task", {}).get("level") or "node",
        settings.get("over", "edges"),
        "adds or removes one edge",
    )
