"""The usual names of columns and arrays. They are compared as keys: "Node ID" and `node_id` are one name."""

import re
from collections.abc import Iterable, Sequence

from gxbench.datasets.reading import listed
from gxbench.support.errors import InputError

# Where there are several groups, an earlier one wins.
IDS = (
    {"id"},
    {"nodeid", "nodeids", "ids", "idid", "nid", "vertexid", "node", "vertex", "nodeidx", "nodeindex"},
    {"name", "nodename", "key"},
)
LABELS = (
    {"label"},
    {"labels", "class", "y", "target", "classlabel", "classid", "nodelabel", "nodelabels", "nodeclass"},
    {"category", "classes", "classname", "groundtruth", "truelabel"},
)
ROW_NUMBERS = re.compile(r"|unnamed\d+|index|idx|indexlevel\d|level\d|row|rowid|rownumber")
ENDS = [
    (f"{before}{source}{after}", f"{before}{target}{after}")
    for source, target in (
        ("source", "target"),
        ("source", "destination"),
        ("source", "dest"),
        ("src", "dst"),
        ("src", "dest"),
        ("src", "tgt"),
        ("src", "trg"),
        ("from", "to"),
        ("start", "end"),
        ("head", "tail"),
        ("sender", "receiver"),
        ("origin", "destination"),
        ("row", "col"),
        ("u", "v"),
        ("i", "j"),
    )
    for before, after in (("", ""), ("", "id"), ("", "node"), ("", "nodeid"), ("node", ""))
] + [(f"{stem}{a}", f"{stem}{b}") for stem in ("node", "id", "nodeid") for a, b in ("12", "ab")]
WEIGHTS = (
    {"weight"},
    {"edgeweight", "edgeweights", "weights", "linkweight", "w", "wt"},
    {"value", "strength"},
)

_PARTS = {
    **dict.fromkeys(("train", "training"), "train_mask"),
    **dict.fromkeys(("val", "valid", "validation", "dev"), "val_mask"),
    **dict.fromkeys(("test", "testing"), "test_mask"),
}
_SPLIT = re.compile(rf"(?:is|in|mask|idx)?({'|'.join(_PARTS)})(?:masks?|set|split|idx|index|indices)?\d*")


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def mask_named(name: str) -> str | None:
    """The mask that a name such as "is_train", "Validation" or "test_masks" stands for."""
    if key(name) == "validmask":
        return "valid_mask"
    return _PARTS[match[1]] if (match := _SPLIT.fullmatch(key(name))) else None


def named(wanted: str, present: Sequence[str], option: str) -> str:
    """The name that the user means by `wanted`."""
    found = [wanted] if wanted in present else [name for name in present if key(name) == key(wanted)]
    if len(found) != 1:
        raise InputError(f"{option}: {wanted!r} is not one of {listed(present)}")
    return found[0]


def usual(groups: Iterable[set[str]], present: Sequence[str], option: str) -> str | None:
    """The one name that is in the first group that has any."""
    for group in groups:
        found = [name for name in present if key(name) in group]
        if len(found) > 1:
            raise InputError(f"{found[0]!r} and {found[1]!r} could both be meant; name one with {option}")
        if found:
            return found[0]
    return None
