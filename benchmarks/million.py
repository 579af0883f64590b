"""One audit on graphs of growing size: a given GCN, PGExplainer, GXAttack, the controls and sMPRT."""

from functools import partial
from typing import NamedTuple

from cases import random_graph
from timing import seconds_and_memory

import gxbench
from gxbench.models.classifier import Training


class Size(NamedTuple):
    nodes: int
    targets: int = 1000
    hubs: int = 0


SIZES = [Size(10_000), Size(100_000), Size(1_000_000), Size(1_000_000, 100, hubs=1)]


def audit_row(size: Size, device: str) -> dict[str, str]:
    small = random_graph(2000)
    model = Training(epochs=50).gcn(small, 0)
    audit = partial(gxbench.audit, model, attack="gxattack", budget=15, threat="paper", device=device)
    audit(small, targets=2, sanity=None)  # loads the compiled kernels
    data = random_graph(size.nodes, hubs=size.hubs)
    # The hubs are the first nodes, so they are among the targets.
    targets = range(size.targets) if size.hubs else size.targets
    wall, peak = seconds_and_memory(lambda: audit(data, targets=targets))
    return {
        "Nodes": f"{size.nodes:,}",
        "Edges": f"{data.num_edges // 2:,}",
        "Targets": f"{size.targets:,}" + (f", {size.hubs} of them a hub" if size.hubs else ""),
        "Time": f"{wall:.1f} s",
        "Per target": f"{1e3 * wall / size.targets:.1f} ms",
        "Peak memory": f"{peak / 1e9:.1f} GB",
    }
