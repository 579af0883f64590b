"""PGM-Explainer: Vu and Thai, "Probabilistic Graphical Model Explanations for Graph Neural Networks", NeurIPS 2020."""

import numpy as np
import torch
from pydantic import Field
from scipy.special import gammaln, hyperu
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.scope import Scopes
from gxbench.support.jit import kernel
from gxbench.support.parallel import runs_within
from gxbench.support.seeds import derive, uniform_streams

_NODES_AT_ONCE, _DRAWS_AT_ONCE = 1024, 1 << 16
_FILLS = 256  # random feature vectors to draw from, so that wide features pass the first weights only once


class PGMExplainer(Explainer):
    """A node scores -log p of a chi-square test that its variable is independent of the target's.

    Each sample gives each scope node random features of 0 and 1 with probability 1/2. A node's variable says
    whether that happened to it, and whether the probability of its own prediction fell by over `threshold`.
    Where only the graph has a prediction, what happened to the node is tested against the fall of that.
    """

    reads = "embeddings"
    spaces = ("edges", "nodes")
    stochastic = True
    queries = 128
    levels = ("node", "graph")
    regresses = False

    samples: int = Field(default=800, ge=2, le=1_000_000)
    threshold: float = Field(default=0.1, ge=0, le=1)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        task, features = predictor.task, predictor.features.stored
        bits = np.random.default_rng(derive(seed, "fills")).integers(
            2, size=(_FILLS, features.shape[1]), dtype=bool
        )
        occlude = predictor.occluder(scopes, torch.from_numpy(bits).to(features.dtype), probe_all=True)
        tests, speakers = [], predictor.level.speaks_for_target(scopes)
        for rows in runs_within(scopes.nodes.sizes.tolist(), _NODES_AT_ONCE):
            owner, nodes = np.arange(len(scopes))[rows], scopes.nodes.take(rows)
            targets, first = scopes.variants.targets[rows][nodes.owner], nodes.ptr[:-1]
            own = np.flatnonzero(speakers[scopes.nodes.positions(rows).values])
            variables, step = [], max(64, _DRAWS_AT_ONCE // len(targets))
            for start in range(0, self.samples + 1, step):
                stop = min(start + step, self.samples + 1)
                draws = uniform_streams(derive(seed, "pgm"), targets, nodes.values, start, stop)
                keep = draws < 0.5
                keep[:, 0] |= start == 0  # the first sample is the unperturbed graph
                output = occlude(owner, keep, (2 * _FILLS * draws).astype(np.int32) % _FILLS)
                if start == 0:
                    classes = task.labels(output[..., 0], labels[rows][torch.from_numpy(nodes.owner)])
                    classes[own] = labels[rows][nodes.owner[own]]
                    unperturbed = task.probability(output[..., :1], classes)
                fell = (task.probability(output, classes) + self.threshold < unperturbed).numpy()
                variables.append(2 * keep.view(np.uint8) + fell)
            variable = np.hstack(variables)[:, 1:]
            tests.append(chi_square(variable, variable[first], nodes.owner))
            # Against itself the target would always win, so its perturbation is tested against its fall.
            tests[-1][:, own] = chi_square(*np.divmod(variable[own], 2), np.arange(len(own)))
        return Explanations.of_nodes(scopes, surprise(*np.hstack(tests)))


@kernel
def chi_square(variables: np.ndarray, others: np.ndarray, partner: np.ndarray) -> np.ndarray:
    """Pearson's statistic and its degrees of freedom for each row of values 0 to 3 against `others[partner]`."""
    tests, samples = np.zeros((2, len(variables))), variables.shape[1]
    for row in range(len(variables)):
        table, mine, theirs = np.zeros((4, 4), np.int64), np.zeros(4), np.zeros(4)
        for sample in range(samples):
            table[variables[row, sample], others[partner[row], sample]] += 1
        for i in range(4):
            for j in range(4):
                mine[i] += table[i, j]
                theirs[j] += table[i, j]
        rows = columns = 0
        for i in range(4):
            rows, columns = rows + (mine[i] > 0), columns + (theirs[i] > 0)
            for j in range(4):
                expected = mine[i] * theirs[j] / samples
                if expected > 0:
                    tests[0, row] += (table[i, j] - expected) ** 2 / expected
        tests[1, row] = (rows - 1) * (columns - 1)
    return tests


def surprise(statistic: np.ndarray, freedom: np.ndarray) -> np.ndarray:
    """-log p of a chi-square statistic, by way of Tricomi's U, since p itself underflows."""
    x, a = statistic / 2, freedom.clip(min=1) / 2
    return np.where(freedom > 0, x - np.log(hyperu(1 - a, 1 - a, x)) + gammaln(a), 0).clip(min=0)
