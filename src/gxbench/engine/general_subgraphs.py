"""The general back end's `Subgraphs`."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gxbench.core.graph import Variants
from gxbench.core.ragged import Ragged, offsets
from gxbench.core.scope import Scopes

_SCOPE_EDGES_AT_ONCE = 1 << 16


class GeneralSubgraphs:
    """`Subgraphs` that hand each distinct sample to `predictor` as an edited graph."""

    def __init__(self, predictor: Any, scopes: Scopes) -> None:
        self.predictor, self.scopes = predictor, scopes

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        variants, samples = self.scopes.variants, keep.shape[1]
        ptr, removed, places = offsets(self.scopes.edges.sizes[owner]), [], []
        rows: list[int] = []
        known: dict[tuple[int, bytes], int] = {}
        for group, row in enumerate(owner.tolist()):
            edges = self.scopes.edges[row]
            for sample in np.ascontiguousarray(~keep[ptr[group] : ptr[group + 1]].T):
                places.append(known.setdefault((row, sample.tobytes()), len(known)))
                if len(known) > len(rows):
                    rows.append(row)
                    removed.append(edges[sample])
        distinct = variants.take(np.array(rows))
        removals = Ragged(np.concatenate(removed), offsets([len(each) for each in removed]))
        edited = Variants(distinct.targets, distinct.flips.toggled(removals))
        runs = self.predictor.batching.runs(
            edited.targets, self.scopes.edges.sizes[rows], _SCOPE_EDGES_AT_ONCE
        )
        output = torch.cat([self.predictor.output(edited.take(run)) for run in runs])
        return output[places].view(len(owner), samples, -1).transpose(1, 2)

    def gradients(
        self, owner: np.ndarray, weights: np.ndarray, readout: Callable[[Tensor], Tensor]
    ) -> np.ndarray:
        program = self.predictor.compile(self.scopes.variants.take(owner), self.scopes.edges.take(owner))
        gradients = np.empty(weights.shape)
        for sample in range(weights.shape[1]):
            given = torch.tensor(weights[:, sample], dtype=self.predictor.dtype, requires_grad=True)
            with torch.enable_grad():
                (gradient,) = torch.autograd.grad(readout(program(given).output[..., None]).sum(), given)
            gradients[:, sample] = gradient.double().numpy()
        return gradients
