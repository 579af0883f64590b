"""Shapley values of subgraphs, by sampling."""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.graph.scope import Scopes
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import uniform_streams

_NODES_AT_ONCE = 2048


class SubgraphShapley:
    """The game whose players are one subgraph and each other scope node, and whose value is the class's probability.

    An absent player's features are zero. The target is always present. All subgraphs of a scope are judged on
    the same sampled orders of arrival, so that noise cancels when they are compared.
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

    def __call__(self, owner: np.ndarray, members: Ragged) -> np.ndarray:
        """The value of each subgraph: row `i` of `members` marks its nodes among those of scope `owner[i]`."""
        values, samples = [], self.earlier.shape[1]
        places = self.nodes.positions(owner).values
        for rows in runs_within(members.sizes.tolist(), _NODES_AT_ONCE):
            span = slice(members.ptr[rows.start], members.ptr[rows.stop])
            keep = np.tile(self.earlier[places[span]], 2)
            inside = members.values[span] & (members.column[span] >= self.centres)
            keep[inside] = np.arange(2 * samples) < samples
            probability = self.task.probability(self.occlude(owner[rows], keep), self.labels[owner[rows]])
            values.append((probability[:, :samples] - probability[:, samples:]).mean(1).numpy())
        return np.concatenate(values)
