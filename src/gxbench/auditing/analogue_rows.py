"""An audit's tables for analogues, whose atoms go by their numbers in the original molecule."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor
from torch_geometric.data import Data

from gxbench.auditing.faithfulness_rows import faithfulness_columns
from gxbench.auditing.rows import edge_rows, target_rows
from gxbench.auditing.subject import Subject
from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged, offsets
from gxbench.datasets.molecules.analogues import Analogue
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.graph.truth import Truth
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import top_set
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.metrics.top_sets import TopSets
from gxbench.support.failures import FAILED
from gxbench.support.seeds import derive

_FIRST_NEW_KEY = 2**61  # beyond those of any graph


class Explained(NamedTuple):
    """One analogue, under a predictor that holds it alone."""

    analogue: Analogue
    numbers: np.ndarray  # per node: which of the original it is; new ones count on from its last
    predictor: Predictor
    output: Tensor
    labels: Tensor
    explanation: Explanations
    meter: FaithfulnessMeter


@dataclass(frozen=True, eq=False)
class Tracked(Explanations):
    """Explanations of analogues in which what stays has its key in the original, so that every metric applies."""

    keys: Ragged = field(kw_only=True)
    names: np.ndarray = field(
        kw_only=True
    )  # per item: its two ends, numbered within the molecule, and its feature

    @property
    def items(self) -> Ragged:
        return self.keys

    def rounded_to(self, other: Explanations, share: float) -> "Tracked":
        """Scores within rounding of `other`'s become those, or rounding would choose among a ring's equal bonds."""
        largest = np.zeros(len(self.keys))
        np.maximum.at(largest, other.items.owner, np.abs(other.scores))
        theirs = other.scores[other.items.find(self.keys.owner, self.keys.values)]
        close = np.abs(self.scores - theirs) <= share * largest[self.keys.owner]
        return replace(self, scores=np.where(close, theirs, self.scores))


def tracked(clean: CleanResults, unedited: Explanations, found: Mapping[int, Explained]) -> Tracked:
    """The explanations of the analogues that were `found` for some rows, and `unedited` for the others."""
    scopes, parts, failed = unedited.scopes, [], unedited.status == FAILED
    firsts = np.minimum.reduceat(scopes.nodes.values, scopes.nodes.ptr[:-1])
    own = _names(scopes, scopes.nodes.values - firsts[scopes.nodes.owner])
    for row in range(len(scopes)):
        place = slice(*clean.items.ptr[row : row + 2])
        keys, scores, names = clean.items[row], unedited.scores[place], own[place]
        if each := found.get(row):
            known, after = dict(zip(map(tuple, names.tolist()), keys.tolist(), strict=True)), each.explanation
            names = _names(after.scopes, each.numbers[after.scopes.nodes.values])
            keys = np.array(
                [known.get(tuple(name), _FIRST_NEW_KEY + new) for new, name in enumerate(names.tolist())]
            )
            order, failed[row] = keys.argsort(), after.status[0] == FAILED
            keys, scores, names = keys[order], after.scores[order], names[order]
        parts.append((keys, scores, names))
    keys, scores, names = map(np.concatenate, zip(*parts, strict=True))
    items = Ragged(keys.astype(np.int64), offsets([len(part[0]) for part in parts]))
    return Tracked(
        scopes, scores, unedited.signed, None, unedited.by_magnitude, failed, keys=items, names=names
    )


def _names(scopes: Scopes, numbers: np.ndarray) -> np.ndarray:
    return np.column_stack(
        [*np.sort(numbers[scopes.item_ends], 0), scopes.space.feature_of(scopes.items.values)]
    )


def analogue_tables(
    subject: Subject,
    clean: CleanResults,
    found: Mapping[int, Explained],
    truth: Truth | None,
    graphs: Mapping[int, Data],
    with_edges: bool,
) -> Tables:
    predictor, output = subject.predictor, clean.output.clone()
    unedited = subject.explain(Variants.clean(clean.targets), clean.labels, derive(subject.seed, "attacked"))
    after, meter = tracked(clean, unedited, found), subject.meter(clean)
    columns = faithfulness_columns(predictor, meter, clean, unedited, clean.labels)
    originals = [graphs[target] for target in clean.targets.tolist()]
    molecules = [(graph.smiles, np.arange(len(graph.x)), 0) for graph in originals]
    for row, each in found.items():
        output[row], molecules[row] = (
            each.output[0],
            (each.analogue.smiles, each.numbers, each.analogue.edits),
        )
        top_sets = TopSets(1, int(clean.k[row]), clean.top_sets.padded)
        alone = CleanResults(each.explanation, each.output, each.labels, top_sets, clean.seed)
        for name, value in faithfulness_columns(
            each.predictor, each.meter, alone, each.explanation, each.labels
        ).items():
            if name.endswith("_attacked"):
                columns[name][row] = value[0]
        # Those leave out scores that rank nothing, which after an attack count as chance.
        if each.explanation.status[0] != FAILED:
            columns["faithfulness_attacked"][row] = each.meter.measure(each.explanation, each.labels).value[0]
    smiles, numbers, edits = zip(*molecules, strict=True)
    targets = target_rows(predictor, clean, after, output, truth).assign(
        flips=edits,
        **columns,
        smiles=[graph.smiles for graph in originals],
        smiles_attacked=smiles,
        atoms_attacked=[str(each.tolist()) for each in numbers],
    )
    first = predictor.graph.parts[clean.targets]
    flips = [
        (clean.targets[row], first[row] + u, first[row] + v, action)
        for row, each in found.items()
        for u, v, action in _changed_bonds(originals[row], each)
    ]
    kinds = {"target": np.int64, "u": np.int64, "v": np.int64, "action": str}
    tables = {"targets": targets, "flips": pd.DataFrame(flips, columns=list(kinds)).astype(kinds)}
    if with_edges:
        before, owner = edge_rows(predictor.graph, clean, clean.explanations), after.items.owner
        u, v = after.names[:, :2].T + first[owner]
        later = {"target": clean.targets[owner], "u": u, "v": v, "node": u, "feature": after.names[:, 2]}
        later |= {"score": after.scores, "top": top_set(clean, after, clean.k).holds(after.items)}
        attacked = pd.DataFrame(later)[before.columns]
        tables["edges"] = pd.concat([before.assign(graph="clean"), attacked.assign(graph="attacked")])
    return tables


def _changed_bonds(original: Data, found: Explained) -> list[tuple[int, int, str]]:
    before, after = (
        {(u, v) for u, v in ends.T.tolist() if u < v}
        for ends in (original.edge_index, found.numbers[found.predictor.graph.edge_index])
    )
    return sorted(
        [(*bond, "remove") for bond in before - after] + [(*bond, "add") for bond in after - before]
    )
