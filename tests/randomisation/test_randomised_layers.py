"""Which parameters a step changes."""

import pytest
import torch
from torch import nn
from torch_geometric.data import Data
from torch_geometric.nn import APPNP, GAT, GCN, GIN, GCNConv, GraphSAGE

from gxbench.engine.predictor import Predictor
from gxbench.randomisation.cascade import Cascade
from gxbench.support.errors import InputError

RING = torch.stack([torch.arange(12), torch.arange(12).roll(1)])
DATA = Data(
    torch.randn(12, 4, generator=torch.Generator().manual_seed(0)), torch.cat([RING, RING.flip(0)], 1)
)


class OutOfOrder(nn.Module):
    def __init__(self):
        super().__init__()
        self.head, self.unused, self.conv = nn.Linear(8, 2), nn.Linear(3, 3), GCNConv(8, 8)
        self.norm, self.stem = nn.LayerNorm(8), nn.Linear(4, 8)

    def forward(self, x, edge_index):
        return self.head(self.norm(self.conv(x @ self.stem.weight.T + self.stem.bias, edge_index)))


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.strength = nn.Parameter(torch.ones(2))

    def forward(self, x):
        return x * self.strength


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.conv, self.gate = GCNConv(4, 2), Gate()

    def forward(self, x, edge_index):
        return self.gate(self.conv(x, edge_index))


def cascade_of(model, seed=0):
    return Cascade(Predictor(model, DATA), [], seed)


@pytest.mark.parametrize("order", ["top-down", "bottom-up"])
@pytest.mark.parametrize(
    ("build", "layers"),
    [
        (lambda: GCN(4, 8, 3, 2), ["convs.0", "convs.1", "convs.2"]),
        (lambda: GIN(4, 8, 2, 2, train_eps=True), ["convs.0", "convs.1"]),
        (lambda: GAT(4, 8, 2, 2, heads=2), ["convs.0", "convs.1"]),
        (lambda: GraphSAGE(4, 8, 2, 2, norm="batch_norm"), ["convs.0", "norms.0.module", "convs.1"]),
        (OutOfOrder, ["stem", "conv", "norm", "head"]),
    ],
)
def test_a_step_changes_every_parameter_of_its_layer_and_no_other(build, layers, order):
    # Untrained, so biases and scales still hold the constants that a plain reset would give back.
    cascade = cascade_of(build())
    names = layers if order == "bottom-up" else layers[::-1]
    assert cascade.step_names(order) == ["trained", *names]
    states = [dict(cascade.model(step).model.named_parameters()) for step in cascade.steps(order)]
    for layer, before, after in zip(names, states, states[1:], strict=False):
        for name in before:
            assert ((before[name] != after[name]) == name.startswith(f"{layer}.")).all(), name


def test_running_statistics_go_with_their_layer():
    model = GraphSAGE(4, 8, 2, 2, norm="batch_norm")
    model.norms[0].module.running_mean.fill_(3)
    cascade = cascade_of(model)
    means = [cascade.model(step).model.norms[0].module.running_mean[0] for step in cascade.steps("bottom-up")]
    assert means == [3, 3, 0, 0]


def test_the_random_model_depends_on_the_seed_and_not_on_the_trained_weights():
    def outputs(seed):
        return cascade_of(GCN(4, 8, 2, 2), seed).model(range(2)).clean_output

    assert torch.equal(outputs(0), outputs(0))
    assert not torch.allclose(outputs(0), outputs(1))


def test_a_layer_without_a_reset_is_named():
    with pytest.raises(InputError, match=r"^layer gate cannot be re-initialised: .*gate\.strength$"):
        cascade_of(Gated())


def test_a_parent_may_reset_its_child():
    class Resetting(Gated):
        def reset_parameters(self):
            nn.init.normal_(self.gate.strength)

    assert cascade_of(Resetting()).step_names("bottom-up") == ["trained", "conv", "gate"]


def test_a_model_without_parameters_is_refused():
    with pytest.raises(InputError, match="no parameters to randomise"):
        cascade_of(APPNP(2, 0.1))
