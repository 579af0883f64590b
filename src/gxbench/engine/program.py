"""What every back end offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor

Readout = Callable[[Tensor], Tensor]  # from outputs [groups, columns, samples] to [groups, samples]
_STEPS_AT_ONCE = 64


class Activations(NamedTuple):
    """One row per probe."""

    output: Tensor  # what the model returns
    embedding: Tensor  # what the chosen message-passing layer returns


class Program(Protocol):
    """The model on a fixed batch of variants, as a differentiable function of their free edges."""

    def __call__(
        self, weights: Tensor | None = None, masks: Tensor | None = None, *, guided: bool = False
    ) -> Activations:
        """Evaluate.

        Args:
            weights: [free edges]. 0 is an absent edge and 1 a present one: degrees, means and softmaxes follow.
            masks: [free edges, 2], for u to v and v to u. They scale messages after normalisation, as PyG's do.
            guided: let only positive gradients back through each ReLU.
        """


class Occluder(Protocol):
    """The model on a fixed batch of scopes, with some of their nodes' features replaced by a fill."""

    def __call__(self, owner: np.ndarray, keep: np.ndarray, drawn: np.ndarray | None = None) -> Tensor:
        """Evaluate groups of samples, group g on the scope `owner[g]`.

        Args:
            keep: bool [the nodes of each group's scope in turn, samples].
            drawn: if the fill has several rows, which one a replaced node gets; shaped as `keep`.

        Returns:
            The output [the probes of each group in turn, columns, samples].
        """


class Integral(NamedTuple):
    gradients: np.ndarray  # per edge
    ends: Tensor  # the output [groups, columns, 2] with all edges, and with none


class Subgraphs(ABC):
    """The model at the targets of a fixed batch of scopes, with some of the scopes' edges gone.

    Its methods take groups of samples, group g on the scope `owner[g]`, in an array of shape
    [the edges of each group's scope in turn, samples]. In another space, read its items for edges.
    """

    @abstractmethod
    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        """The output [groups, columns, samples] when the edges that are not kept are really removed."""

    @abstractmethod
    def gradients(self, owner: np.ndarray, weights: np.ndarray, readout: Readout) -> np.ndarray:
        """The gradient of `readout(output)` in the edges' `weights`."""

    def shared(self, owner: np.ndarray, keep: np.ndarray, rows: np.ndarray) -> Tensor:
        """The output for `keep[rows]`. A group's rows lie together, and most of its edges share the first."""
        return self(owner, keep[rows])

    def summed_gradient(
        self, owner: np.ndarray, weights: np.ndarray, rows: np.ndarray, readout: Readout
    ) -> np.ndarray:
        """The sum over the samples of `gradients` at `weights[rows]`, with `rows` as in `shared`."""
        return self.gradients(owner, weights[rows], readout).sum(1)

    def integral(
        self, owner: np.ndarray, edges: int, weights: np.ndarray, shares: np.ndarray, readout: Readout
    ) -> Integral:
        """The sum over steps of their share x the gradient when all the groups' `edges` have the step's weight."""
        total = np.zeros(edges)
        for start in range(0, len(weights), _STEPS_AT_ONCE):
            steps = slice(start, start + _STEPS_AT_ONCE)
            at_steps = np.broadcast_to(weights[steps], (edges, len(weights[steps])))
            total += self.gradients(owner, at_steps, readout) @ shares[steps]
        return Integral(total, self(owner, np.tile([True, False], (edges, 1))))
