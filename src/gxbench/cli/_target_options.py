"""The options that choose the targets."""

from __future__ import annotations

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial
from typing import TYPE_CHECKING, Any

from gxbench.support.errors import InputError

if TYPE_CHECKING:
    from gxbench.auditing.inputs import Graphs
    from gxbench.auditing.targets import Targets

DEFAULT_TARGETS = 200


def add_target_arguments(parser: ArgumentParser, *, auto: bool) -> None:
    targets = parser.add_argument_group("targets")
    targets.add_argument(
        "--targets",
        type=partial(_sample_size, words=("all", "auto") if auto else ("all",)),
        metavar="N",
        help=f"a sample stratified by predicted class, or 'all'; default: {DEFAULT_TARGETS}, or all that the "
        "next options name" + ". 'auto' adds targets until the verdict is decided" * auto,
    )
    if auto:
        targets.add_argument(
            "--max-targets", type=_sample_size, metavar="N", help="the cap of --targets auto; default: 512"
        )
    among = targets.add_mutually_exclusive_group()
    among.add_argument(
        "--ids", nargs="+", metavar="ID", help="only these nodes, or the graphs with these numbers"
    )
    among.add_argument("--mask", metavar="NAME", help="only those of a mask, such as test_mask")
    among.add_argument(
        "--link", nargs=2, action="append", metavar=("U", "V"), help="this link; repeat it for several"
    )
    targets.add_argument(
        "--predicted-class", metavar="CLASS", help="only those predicted as this class, by name or number"
    )


def chosen_targets(arguments: Namespace, data: Graphs) -> Targets:
    from gxbench.auditing.targets import Auto, Sample
    from gxbench.report.sequential import DEFAULT_CAP

    among: list | None = None
    if arguments.mask:
        among = _mask(data, arguments.mask)
    elif arguments.ids:
        among = _ids(data, arguments.ids)
    elif arguments.link:
        if arguments.targets == "auto":
            raise InputError("--targets auto draws from the graph's links, so it cannot go with --link")
        among = [tuple(_ids(data, ends)) for ends in arguments.link]
    size = arguments.targets or (DEFAULT_TARGETS if among is None else "all")
    if size == "auto":
        return Auto(int(arguments.max_targets or DEFAULT_CAP), among)
    return among if size == "all" else Sample(int(size), among)


def chosen_class(arguments: Namespace, data: Graphs) -> int | None:
    if (text := arguments.predicted_class) is None:
        return None
    names = [str(name) for name in _about_targets(data).get("class_names") or []]
    if text in names:
        return names.index(text)
    if not text.isdecimal():
        known = f" or one of {', '.join(map(repr, names))}" if names else ""
        raise InputError(f"--predicted-class: give a class number{known}, got {text!r}")
    return int(text)


def _about_targets(data: Any) -> dict[str, Any]:
    """The masks and the class names, by their names."""
    from gxbench.cli._default_model import target_nodes
    from gxbench.datasets.graph_list import GraphList

    if isinstance(data, GraphList):
        return data.masks | {"class_names": data.class_names}
    return target_nodes(data).to_dict()


def _mask(data: Graphs, name: str) -> list:
    masks = {key: mask for key, mask in _about_targets(data).items() if key.endswith("_mask")}
    if name not in masks:
        raise InputError(
            f"--mask: the graph has no {name!r}; it has {', '.join(sorted(masks)) or 'no masks'}"
        )
    return masks[name].tolist()


def _ids(data: Graphs, texts: list[str]) -> list:
    """Numbers, unless the graph's ids are text."""
    from gxbench.auditing.targets import NodeIds

    whole_numbers = NodeIds(getattr(data, "node_ids", None), 0).index.dtype.kind in "iu"
    return [_number_or_text(text) if whole_numbers else text for text in texts]


def _sample_size(text: str, words: tuple[str, ...] = ()) -> int | str:
    if text not in words and not (text.isdecimal() and int(text) > 0):
        choices = " or ".join(["a positive number", *map(repr, words)])
        raise ArgumentTypeError(f"give {choices}, got {text!r}; --ids takes node ids")
    return _number_or_text(text)


def _number_or_text(text: str) -> int | str:
    return int(text) if text.removeprefix("-").isdecimal() else text
