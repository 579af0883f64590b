"""Generate a synthetic graph with ground-truth explanations."""

import argparse
from pathlib import Path
from typing import Any

from gxbench.support.errors import InputError

_SWITCH = {"action": argparse.BooleanOptionalAction}
_SYNHIN_OPTIONS: dict[str, dict[str, Any]] = {
    "motifs": {"type": int, "help": "primary motifs, of two labelled nodes each (default 2000)"},
    "in_cluster": {"type": float, "help": "share of nodes not merged within a cluster (default 0.5)"},
    "out_cluster": {"type": float, "help": "share of nodes not merged across clusters (default 0.8)"},
    "centre_distance": {"type": float, "help": "between two clusters' mean features (default 1)"},
    "motif_width": {"type": int, "help": "neighbours that a motif's labelled nodes share (default 3)"},
    "poisson": {**_SWITCH, "help": "draw each motif's width at random"},
    "classes": {"type": int, "help": "default: as in the reference"},
    "features": {"type": int, "help": "default: as in the reference, 64 for a preset"},
    "multi_label": {**_SWITCH, "help": "merge labelled nodes too (default: as in the reference)"},
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name",
        help="syn1 to syn7 (ShapeGGen); imdb, acm or dblp (SynHIN); or a heterogeneous .npz graph to imitate",
    )
    parser.add_argument("--out", type=Path, required=True, help="the .npz file to write")
    parser.add_argument("--seed", type=int, default=0, help="default 0")
    group = parser.add_argument_group("SynHIN")
    for name, options in _SYNHIN_OPTIONS.items():
        group.add_argument(_flag(name), **options)


def run(arguments: argparse.Namespace) -> None:
    from gxbench.datasets.npz import write_npz
    from gxbench.datasets.shapeggen import PAPER
    from gxbench.datasets.synhin.presets import PRESETS

    name, out = arguments.name.lower(), arguments.out
    options = {key: value for key in _SYNHIN_OPTIONS if (value := getattr(arguments, key)) is not None}
    if out.suffix.lower() != ".npz" or out.is_dir():
        raise InputError(f"--out must name an .npz file, got {out}")
    if name in PAPER:
        if options:
            raise InputError(
                f"{_flag(next(iter(options)))} is for SynHIN graphs, and {name} is a ShapeGGen graph"
            )
        arrays = PAPER[name].generate(arguments.seed)
        write_npz(arrays, out)
        print(f"{out}: {len(arrays['x']):,} nodes, {arrays['edge_index'].shape[1] // 2:,} edges")
        return
    if name not in PRESETS and not Path(arguments.name).is_file():
        raise InputError(f"{arguments.name}: no such file, and not one of {', '.join([*PAPER, *PRESETS])}")

    from gxbench.api.synhin import synhin
    from gxbench.heterogeneous.storage import read_hetero, write_hetero

    data = synhin(name if name in PRESETS else read_hetero(arguments.name), seed=arguments.seed, **options)
    write_hetero(data, out)
    nodes = ", ".join(f"{len(x):,} {node_type}" for node_type, x in data.x_dict.items())
    print(f"{out}: {nodes} nodes, {data.num_edges // 2:,} edges")


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")
