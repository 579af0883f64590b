"""A ShapeGGen object that GraphXAI saved with `torch.save`."""

import numpy as np

from gxbench.datasets.pickles import Record
from gxbench.datasets.truth import ground_truth

MAX_DEPTH = 10


def shapeggen_arrays(dataset: Record) -> dict[str, np.ndarray]:
    """The saved graph, labels and splits, and the ground truth at the depth that it was made for."""
    fields = dataset.state
    graph, depth = fields["graph"], fields["num_hops"]
    tensors = {
        **{name: graph[name] for name in ("x", "y", "edge_index")},
        "motif": graph["shape"],
        **{name: fields.get(f"fixed_{name}") for name in ("train_mask", "valid_mask", "test_mask")},
    }
    arrays = {name: saved.numpy(force=True) for name, saved in tensors.items() if saved is not None}
    if not 1 <= depth <= MAX_DEPTH:
        raise ValueError(f"num_hops is {depth}, outside 1 to {MAX_DEPTH}")
    return arrays | ground_truth(arrays["edge_index"], arrays["motif"], depth)
