"""What every back end offers."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np
from torch import Tensor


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


class Subgraphs(Protocol):
    """The model at the targets of a fixed batch of scopes, with some of the scopes' edges gone.

    Both methods take groups of samples, group g on the scope `owner[g]`, in an array of shape
    [the edges of each group's scope in turn, samples]. In another space, read its items for edges.
    """

    def __call__(self, owner: np.ndarray, keep: np.ndarray) -> Tensor:
        """The output [groups, columns, samples] when the edges that are not kept are really removed."""

    def gradients(
        self, owner: np.ndarray, weights: np.ndarray, readout: Callable[[Tensor], Tensor]
    ) -> np.ndarray:
        """The gradient in the edges' `weights` of `readout(output)`, which has shape [groups, samples]."""
