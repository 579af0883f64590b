"""Shapley values of subgraphs, by sampling."""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.jit import kernel
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import uniform_streams

_NODES_AT_ONCE, _LANES = 4096, 64
_SLOTS_A_NODE, _MOST_SLOTS = 1 << 11, 1 << 21


class SubgraphShapley:
    """The game whose players are one subgraph and each other scope node, and whose value is the class's probability.

    An absent player's features are zero. The target is always present. All subgraphs of a scope are judged on
    the same sampled orders of arrival, so that noise cancels when they are compared. So a subgraph also shares half
    of its coalitions with one that has a node more, and the model is asked only about those not seen lately.
    """

    def __init__(self, predictor: Predictor, scopes: Scopes, labels: Tensor, samples: int, seed: int) -> None:
        self.task, self.nodes, self.labels = predictor.task, scopes.nodes, labels
        self.occlude = predictor.occluder(scopes, torch.zeros_like(predictor.mean_features))
        nodes = scopes.nodes
        arrival = uniform_streams(seed, scopes.variants.targets[nodes.owner], nodes.values, 0, samples)
        # The target needs no time of arrival, so its draw serves as the subgraph's. Without one, that is -1's.
        stand_in, self.centres = np.where(scopes.centres, nodes.values[nodes.ptr[:-1]], -1), scopes.centres
        own_arrival = uniform_streams(seed, scopes.variants.targets, stand_in, 0, samples)
        self.earlier = (arrival <= own_arrival[nodes.owner]) | scopes.central[:, None]
        # A coalition's name is the sum of random tags: one for each of its nodes, and one for its scope.
        self._tags = np.random.default_rng(0).integers(1, 2**63, len(nodes.values) + len(nodes))
        slots = min(_SLOTS_A_NODE << len(nodes.values).bit_length(), _MOST_SLOTS)
        self._seen = np.zeros((slots, 2), np.int64)  # a name, and the place of its probability
        self._probabilities, self._known = np.empty(0), 0

    def __call__(self, owner: np.ndarray, members: Ragged) -> np.ndarray:
        """The value of each subgraph: row `i` of `members` marks its nodes among those of scope `owner[i]`."""
        inside, samples = members.values & (members.column >= self.centres), self.earlier.shape[1]
        subgraphs = owner, self.nodes.ptr, members.ptr, inside, self.earlier
        places, new, starts = _look_up(*subgraphs, self._tags, self._seen, self._known)
        if (known := self._known + len(new)) > len(self._probabilities):
            self._probabilities = np.resize(self._probabilities, 2 * known)
        scope = owner[new[starts[:-1]] // (2 * samples)]
        for run in runs_within(self.nodes.sizes[scope].tolist(), _NODES_AT_ONCE) if len(new) else ():
            own = starts[run.start : run.stop + 1]
            keep = _coalitions(*subgraphs, new, own, offsets(self.nodes.sizes[scope[run]]))
            found = self.task.probability(self.occlude(scope[run], keep), self.labels[scope[run]]).numpy()
            used = np.arange(_LANES) < np.diff(own)[:, None]
            self._probabilities[self._known + own[0] : self._known + own[-1]] = found[used]
        self._known, probability = known, self._probabilities[places]
        return (probability[:, :samples] - probability[:, samples:]).mean(1)


@kernel
def _look_up(
    owner: np.ndarray, node_ptr: np.ndarray, member_ptr: np.ndarray, inside: np.ndarray, earlier: np.ndarray,
    tags: np.ndarray, seen: np.ndarray, known: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:  # fmt: skip
    """Where each coalition's probability is or will be, as [subgraphs, samples with it and then without].

    Also the new coalitions, as flat indices into that, and where each group of one scope's new ones starts.
    """
    samples = earlier.shape[1]
    places, others = np.empty((len(owner), 2 * samples), np.int64), np.empty(samples, np.int64)
    new, starts = np.empty(places.size, np.int64), np.empty(places.size + 1, np.int64)
    count, groups, last_scope = 0, 0, -1
    for row, scope in enumerate(owner):
        others[:], own = tags[node_ptr[-1] + scope], 0
        for node in range(node_ptr[scope], node_ptr[scope + 1]):
            tag, present = tags[node], earlier[node]
            if inside[member_ptr[row] + node - node_ptr[scope]]:
                own += tag
            else:
                for sample in range(samples):
                    others[sample] += tag * present[sample]
        for column in range(2 * samples):
            name = others[column] + own if column < samples else others[column - samples]
            slot = name & (len(seen) - 1)
            if seen[slot, 0] != name:
                if scope != last_scope or count - starts[groups - 1] == _LANES:
                    starts[groups], groups, last_scope = count, groups + 1, scope
                seen[slot, 0], seen[slot, 1], new[count] = name, known + count, row * 2 * samples + column
                count += 1
            places[row, column] = seen[slot, 1]
    starts[groups] = count
    return places, new[:count], starts[: groups + 1]


@kernel
def _coalitions(
    owner: np.ndarray, node_ptr: np.ndarray, member_ptr: np.ndarray, inside: np.ndarray, earlier: np.ndarray,
    new: np.ndarray, starts: np.ndarray, first_rows: np.ndarray,
) -> np.ndarray:  # fmt: skip
    """[the nodes of each group in turn, lanes]. A group's last coalition fills its idle lanes."""
    keep, samples = np.empty((first_rows[-1], _LANES), np.bool_), earlier.shape[1]
    for group in range(len(starts) - 1):
        rows = keep[first_rows[group] : first_rows[group + 1]]
        for lane in range(_LANES):
            row, column = divmod(new[min(starts[group] + lane, starts[group + 1] - 1)], 2 * samples)
            members, arrived = inside[member_ptr[row] :], earlier[node_ptr[owner[row]] :, column % samples]
            joined = column < samples
            for node in range(len(rows)):
                rows[node, lane] = (members[node] & joined) | (arrived[node] & ~members[node])
    return keep
