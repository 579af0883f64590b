"""`Subgraphs` for any model."""

from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.program import Readout, Subgraphs
from gxbench.graph.graph import Variants
from gxbench.support.seeds import uniform

_SCOPE_EDGES_AT_ONCE, _RELAXED_AT_ONCE = 1 << 16, 1 << 14


class GeneralSubgraphs(Subgraphs):
    """`Subgraphs` that hand each distinct sample to `predictor` as an edited graph."""

    def __init__(self, predictor: Any, variants: Variants, edges: Ragged) -> None:
        self.predictor, self.variants, self.edges = predictor, variants, edges

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        samples, edges = keep.shape[1], self.edges.take(owner)
        # A sample is known by the sum of its edges' hashes. Unused lanes and small scopes repeat many.
        hashes = (uniform(0, owner[edges.owner], edges.values) * 2**52).astype(np.int64)
        sums = sparse.csr_array((hashes, np.arange(len(hashes)), edges.ptr), (len(owner), len(hashes))) @ keep
        _, first, places = np.unique(sums + owner[:, None], return_index=True, return_inverse=True)
        group, sample = np.divmod(first, samples)
        rows, entries = owner[group], edges.positions(group)
        removals = Ragged(edges.values[entries.values], entries.ptr).where(
            ~keep[entries.values, sample[entries.owner]]
        )
        distinct = self.variants.take(rows)
        edited = Variants(distinct.targets, distinct.flips.toggled(removals))
        runs = self.predictor.batching.runs(edited.targets, self.edges.sizes[rows], _SCOPE_EDGES_AT_ONCE)
        output = torch.cat([self.predictor.output(edited.take(run)) for run in runs])
        return output[places.ravel()].view(len(owner), samples, -1).transpose(1, 2)

    def gradients(self, owner: np.ndarray, weights: np.ndarray, readout: Readout) -> np.ndarray:
        predictor, samples = self.predictor, weights.shape[1]
        # A call of the model costs milliseconds however small its graph, so a few scopes go in many times at once.
        copies = np.tile(owner, samples)
        fitting = predictor.batching.runs(
            self.variants.targets[copies], self.edges.sizes[copies], _RELAXED_AT_ONCE
        )
        calls = -(-samples // max(1, fitting[0].stop // len(owner)))
        times = -(-samples // calls)
        copies = copies[: times * len(owner)]
        program = predictor.compile(self.variants.take(copies), self.edges.take(copies))
        gradients = np.empty(weights.shape)
        for start in range(0, samples, times):
            columns = np.arange(start, start + times).clip(max=samples - 1)
            given = torch.tensor(weights[:, columns].T.ravel(), dtype=predictor.dtype, requires_grad=True)
            with torch.enable_grad():
                output = program(given).output.view(times, len(owner), -1).permute(1, 2, 0)
                (gradient,) = torch.autograd.grad(readout(output).sum(), given)
            gradients[:, columns] = gradient.double().view(times, len(weights)).T.numpy()
        return gradients
