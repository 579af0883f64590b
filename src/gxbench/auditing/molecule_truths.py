"""Agreement with the best-matching of a molecule's ground truths, beside rules that never call the model."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from gxbench.auditing.bench import Bench
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.datasets.molecules.chemistry import parse
from gxbench.datasets.molecules.truths import true_atoms, true_bonds
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.metrics.accuracy import auroc, jaccard
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.top_sets import TopSets
from gxbench.support.seeds import derive, uniform

MEASURES = ("auroc_best", "gea_best", "node_gea_best")
# A bond scores the mean of its atoms.
RULES = {
    "aromatic": lambda atom: atom.GetIsAromatic(),
    "heteroatom": lambda atom: atom.GetAtomicNum() not in (1, 6),
}


def best_matching_columns(bench: Bench, graphs: Sequence[Data]) -> pd.DataFrame:
    """`MEASURES` for the explainer, and with a suffix for each rule and for random scores."""
    molecules = {target: graphs[target] for target in bench.targets.tolist()}
    if bench.predictor.space.name != "edges" or not all(
        "truth_matches" in graph and "smiles" in graph for graph in molecules.values()
    ):
        return pd.DataFrame(index=range(len(molecules)))

    def work(batch: slice, clean: CleanResults) -> Tables:
        scopes, columns = clean.explanations.scopes, dict[str, pd.Series]()
        draws = uniform(derive(bench.seed, "random scores"), scopes.edge_targets, scopes.edges.values)
        rivals = {"": clean.explanations, "_random": Explanations(scopes, draws)}
        for name, rule in RULES.items():
            marked = np.zeros(bench.predictor.graph.num_nodes)
            for target in clean.targets.tolist():
                atoms, first = parse(molecules[target].smiles).GetAtoms(), bench.predictor.graph.parts[target]
                marked[first : first + len(atoms)] = list(map(rule, atoms))
            rivals[f"_{name}"] = Explanations.of_nodes(scopes, marked[scopes.nodes.values])
        for suffix, found in rivals.items():
            columns |= best_matching(
                bench.predictor, found, molecules, bench.top_sets, bench.seed
            ).add_suffix(suffix)
        return {"rows": pd.DataFrame(columns).where(pd.Series(clean.explanations.status == "ok"), axis=0)}

    return bench.map(work, "ground truth")["rows"]


def best_matching(
    predictor: Predictor,
    found: Explanations,
    graphs: Mapping[int, Data] | Sequence[Data],
    top_sets: TopSets,
    seed: int,
) -> pd.DataFrame:
    """Per scope, each of `MEASURES` at its highest over the molecule's truths; NaN without any."""
    scopes, on_nodes = found.scopes, predictor.over("nodes")
    node_scores = found.node_scores
    if node_scores is None:  # each end gets half of a bond's score
        node_scores = np.bincount(scopes.ends.ravel(), np.tile(found.importance, 2) / 2, len(scopes.hop))
    of_nodes = Explanations.of_nodes(on_nodes.scopes(scopes.variants), node_scores)
    owner, bonds, atoms = [], [], []
    for row, target in enumerate(scopes.variants.targets.tolist()):
        true = true_atoms(graphs[target])
        ends = np.stack(predictor.graph.ends(scopes.edges[row])) - predictor.graph.parts[target]
        owner += [row] * len(true)
        bonds += [true_bonds(true, ends).ravel()]
        atoms += [true.ravel()]
    rows = np.array(owner, np.int64)
    true_edges, true_nodes = (
        each.items.take(rows).where(np.concatenate(marks))
        for each, marks in ((found, bonds), (of_nodes, atoms))
    )

    def top(each: Explanations) -> Ragged:
        return each.items.where(each.ranks(seed) < top_sets.size(each)[each.items.owner]).take(rows)

    repeated = found.take(rows, predictor.scopes(scopes.variants.take(rows))) if owner else None
    values = (
        auroc(repeated, true_edges) if repeated else np.empty(0),
        jaccard(top(found), true_edges),
        jaccard(top(of_nodes), true_nodes),
    )
    return (
        pd.DataFrame(dict(zip(MEASURES, values, strict=True))).groupby(rows).max().reindex(range(len(scopes)))
    )
