"""Many small graphs, each with its own label."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch_geometric.data import Data

MAX_GRAPHS = 1_000_000


class GraphList(list[Data]):
    """A plain list that also holds what its file said about all the graphs.

    A graph's `y` has one entry: a class as int64, -1 for none, or a value to regress as float32, NaN for none.
    Its ground truth, if any, is `truth_edges` with rows (u, v). Where that is the union of several matches,
    `truth_matches` has rows (pattern, match, node).
    """

    def __init__(
        self,
        graphs: Iterable[Data] = (),
        class_names: Sequence[str] | None = None,
        masks: Mapping[str, np.ndarray] | None = None,
        skipped: int = 0,
    ) -> None:
        super().__init__(graphs)
        self.class_names = None if class_names is None else list(class_names)
        self.masks = dict(masks or {})  # such as "train_mask", with a boolean for each graph
        self.skipped = skipped  # rows of the file that gave no graph

    def __repr__(self) -> str:
        return f"GraphList({len(self):,} graphs)"


def set_labels(graphs: Sequence[Data], y: np.ndarray) -> None:
    labels: Tensor = torch.tensor(y, dtype=torch.float32 if y.dtype.kind == "f" else torch.int64)
    for graph, label in zip(graphs, labels, strict=True):
        graph.y = label[None].clone()  # a view would drag every label into a saved graph
