"""The bench that a threat model calls for, on the user's inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from torch_geometric.data import Data

from gxbench.auditing.analogue_bench import AnalogueBench, MoleculeIds, Molecules
from gxbench.auditing.bench import Bench
from gxbench.auditing.inputs import Graphs, list_of_graphs
from gxbench.auditing.targets import NodeIds
from gxbench.datasets.molecules.featurising import Featurise
from gxbench.support.errors import InputError
from gxbench.threats.referee import FlipRule
from gxbench.threats.threat import threat_named


class Opened(NamedTuple):
    bench: Bench
    ids: NodeIds
    graphs: Sequence[Data]  # empty below graph level


def under_threat(
    threat: str,
    bench: Bench,
    ids: NodeIds,
    data: Graphs,
    allowed: FlipRule | None,
    featurise: Featurise | None,
) -> Opened:
    """`allowed` takes the user's ids."""
    predictor = bench.predictor
    graphs = list_of_graphs(data) if predictor.level.apart else []
    if threat_named(threat).edits_molecules:
        if not graphs or allowed is not None:
            raise InputError(
                "threat analogue needs a list of molecules with a graph-level model, and no allowed="
            )
        molecules = Molecules.of(graphs, bench.targets, predictor, featurise)
        return Opened(AnalogueBench.of(bench, molecules), MoleculeIds(predictor.graph.parts), graphs)
    if featurise is not None:
        raise InputError(f"featurise applies only to the threat model analogue, not to {threat}")
    if allowed is not None:
        bench = replace(bench, rule=_rule_on_rows(allowed, ids, predictor.graph.directed))
    return Opened(bench, ids, graphs)


def _rule_on_rows(allowed: Callable, ids: NodeIds, directed: bool) -> FlipRule:
    if not callable(allowed):
        raise InputError(f"allowed must be a function of (u, v, adding), got {allowed!r}")

    def one_way(u: np.ndarray, v: np.ndarray, adding: np.ndarray) -> np.ndarray:
        answer = np.asarray(allowed(ids.names(u), ids.names(v), adding.copy()))
        if answer.dtype != bool or answer.shape != u.shape:
            raise InputError(
                f"allowed must return one boolean per flip, got {answer.dtype} of shape {list(answer.shape)}"
            )
        return answer

    return one_way if directed else lambda u, v, adding: one_way(u, v, adding) & one_way(v, u, adding)
