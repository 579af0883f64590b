import re

import pytest
import torch
from torch_geometric.data import Data, HeteroData

from gxbench import InputError
from gxbench.datasets.validation import check_data

NAN = float("nan")


def graph(**changes):
    return Data(**{"x": torch.ones(3, 2), "edge_index": torch.tensor([[0, 1], [1, 2]])} | changes)


@pytest.mark.parametrize(
    "changes",
    [
        {"edge_index": torch.empty(2, 0, dtype=torch.long)},
        {"x": torch.ones(3, 2, dtype=torch.float64, requires_grad=True)},
        {"x": torch.full((3, 2), 3e38)},
        {"y": torch.ones(3, 4), "node_ids": ["a", 1, "1"], "edge_attr": torch.ones(2, 5)},
    ],
)
def test_unusual_but_valid_graphs_pass(changes):
    check_data(graph(**changes))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (HeteroData(), "must be a torch_geometric.data.Data, got HeteroData"),
        ({"x": 1}, "got dict"),
        (graph(x=None), "the graph has no x"),
        (graph(x=torch.ones(3)), "x must have shape [nodes, features]"),
        (graph(x=torch.ones(3, 2).numpy()), "x must be a torch.Tensor"),
        (graph(x=torch.ones(3, 2).to_sparse()), "x must be a dense tensor"),
        (graph(x=torch.ones(3, 2).cfloat()), "x must hold real numbers"),
        (
            graph(x=torch.tensor([[0, 0], [0, NAN], [0, 0]]), node_ids=list("abc")),
            "nan at node 'b', feature 1",
        ),
        (graph(edge_index=torch.zeros(3, 2).long()), "edge_index must have shape [2, edges]"),
        (graph(edge_index=torch.zeros(2, 2)), "edge_index must be torch.int64"),
        (graph(edge_index=torch.tensor([[0], [3]])), "names node 3, but x has rows 0 to 2"),
        (graph(edge_index=torch.tensor([[0], [-1]])), "names node -1"),
        (graph(y=torch.tensor(1)), "y must have one row per node (3)"),
        (graph(test_mask=torch.ones(2).bool()), "test_mask must have one row per node"),
        (graph(edge_attr=torch.ones(3, 1)), "edge_attr must have one row per column of edge_index (2)"),
        (graph(edge_weight=torch.tensor([1, NAN])), "edge_weight is nan on edge (1, 2)"),
        (graph(node_ids=["a", "b"]), "node_ids must have one row per node"),
        (graph(node_ids=["a", "b", "a"]), "'a' occurs 2 times"),
        (graph(node_ids=torch.arange(3)), "node_ids must be a list"),
        (graph(truth_edges=torch.zeros(3, 2).long()), "truth_edges must have rows (target, u, v)"),
        (graph(truth_edges=torch.tensor([[0, 1, 9]])), "truth_edges names node 9"),
        (graph(x=torch.ones(1, 1).expand(20_000_001, 1)), "20,000,001 nodes; the limit is 20,000,000"),
        (graph(edge_index=torch.zeros(2, 1).long().expand(2, 200_000_001)), "the limit is 200,000,000"),
    ],
)
def test_each_fault_is_named(data, message):
    with pytest.raises(InputError, match=re.escape(message)):
        check_data(data)
