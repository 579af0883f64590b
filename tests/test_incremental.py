"""The incremental back end against the hooked model on whole graphs, which shares none of its code."""

from functools import partial

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from level_oracle import case
from plain_oracle import awkward_graph
from torch import nn
from torch_geometric import nn as pyg
from torch_geometric.utils import degree
from zoo import Stack, build, random_graph

import gxbench
from gxbench.auditing.inputs import open_inputs
from gxbench.core.ragged import Ragged
from gxbench.engine.crops.occluder import GeneralOccluder
from gxbench.engine.crops.program import GeneralProgram
from gxbench.engine.incremental.lane_functions import FUNCTIONS
from gxbench.engine.incremental.lanes import LaneOccluder, LaneSubgraphs
from gxbench.engine.incremental.program import IncrementalModel
from gxbench.engine.incremental.shadows import Untraceable
from gxbench.engine.predictor import Predictor
from gxbench.engine.readout import readout_gradient
from gxbench.graph.graph import Variants
from gxbench.heterogeneous.training import Training
from gxbench.support.seeds import seeded_globals


class BySendersDegree(pyg.MessagePassing):
    def forward(self, x, edge_index):
        scale = (1 + degree(edge_index[0], len(x))).rsqrt()
        return self.propagate(edge_index, x=x, scale=scale[edge_index[0]])

    def message(self, x_j, scale):
        return x_j * scale[:, None]


class Through(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def weighted_gcn():
    data = random_graph()
    data.edge_index = torch.cat([data.edge_index, torch.arange(0, 30, 4).expand(2, -1)], 1)
    data.edge_weight = 1 + (data.edge_index.sum(0) % 3).float()
    return Predictor(build("gcn"), data)


def typed(kind):
    data = gxbench.synhin("imdb", motifs=12, seed=0)
    return open_inputs(Training(width=8).build(kind, data), data).predictor


def at_level(name):
    given = case(name)
    return open_inputs(given.model, given.data, given.task, targets=given.targets).predictor


SYSTEMS = {
    **{
        name: lambda name=name: Predictor(build(name), awkward_graph())
        for name in ("gcn-batchnorm-skip", "sage", "sage-max", "gat", "gin", "appnp", "hand-written")
    },
    "directed": lambda: Predictor(build("transformer"), random_graph(edges=70, directed=True)),
    "wide": lambda: Predictor(build("sage", features=40), random_graph(features=40)),
    "sender's degree": lambda: Predictor(
        Stack(BySendersDegree(), nn.Linear(4, 3), BySendersDegree()), random_graph()
    ),
    "weighted": weighted_gcn,
    "hgt": lambda: typed("hgt"),
    **{name: lambda name=name: at_level(name) for name in ("link", "graph", "molecule")},
}


@pytest.fixture(scope="module", params=SYSTEMS)
def predictor(request):
    with seeded_globals(0):
        found = SYSTEMS[request.param]()
    assert found.incremental and not found.tuned
    return found


def edited_scopes(predictor, seed):
    """Three targets, each with some scope edges removed and a few pairs flipped."""
    random, graph = np.random.default_rng(seed), predictor.graph
    clean = predictor.scopes(Variants.clean(random.choice(predictor.targets, 3)))
    u = clean.nodes.values
    v = graph.any_partner(u, random.random(len(u)))
    keys = Ragged(graph.possible_key(v, u, random.random(len(u))), clean.nodes.ptr)
    keys = keys.where((keys.values >= 0) & (u != v) & (clean.nodes.column < 3))
    removed = clean.edges.where(random.random(len(clean.edges.values)) < 0.15)
    return predictor.scopes(Variants(clean.variants.targets, removed.union(keys))), random


def assert_close(found, expected):
    for one, other in zip(found, expected, strict=True):
        scale = 1 + float(other.detach().abs().max()) if other.numel() else 1
        torch.testing.assert_close(one, other, atol=5e-5 * scale, rtol=0)


@settings(max_examples=4, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_programs_and_two_derivatives_are_the_hooked_models(predictor, seed):
    scopes, random = edited_scopes(predictor, seed)
    free = scopes.edges.where(random.random(len(scopes.edges.values)) < 0.4)
    weights, masks = (
        torch.tensor(random.random((len(free.values), *more)), dtype=torch.float32) for more in ((), (2,))
    )

    def results(program):
        given = weights.clone().requires_grad_(), masks.clone().requires_grad_()
        output, embedding = program(*given)
        first = torch.autograd.grad(output.square().sum() + embedding.sum(), given, create_graph=True)
        second = torch.autograd.grad(first[0].square().sum() + 0 * given[0].sum(), given[0])
        return *program(), program(masks=masks).output, output, embedding, *first, *second

    arguments = scopes.variants, free, scopes.nodes
    assert_close(
        results(predictor.compile(*arguments)), results(GeneralProgram(predictor._whole, *arguments))
    )


@settings(max_examples=3, deadline=None, derandomize=True)
@given(seed=st.integers(0, 1000))
def test_lanes_give_the_outputs_of_really_removing_edges_and_the_gradients_of_weights(predictor, seed):
    scopes, random = edited_scopes(predictor, seed)
    subgraphs, owner, edges = predictor.subgraphs(scopes), np.arange(3), scopes.edges
    assert isinstance(subgraphs, LaneSubgraphs)
    weights = random.random((len(edges.values), 66), np.float32)
    keep = weights < np.linspace(0, 1, 66)
    outputs, gradients = (
        subgraphs(owner, keep),
        subgraphs.gradients(owner, weights, lambda output: output[:, -1].sin()),
    )
    targets, probes = scopes.variants.targets, predictor._whole.probes(scopes.variants.targets)
    for sample in (0, 40, 65):
        removed = Variants(targets, scopes.variants.flips.toggled(edges.where(~keep[:, sample])))
        given = torch.tensor(weights[:, sample]).requires_grad_()
        output = GeneralProgram(predictor._whole, scopes.variants, edges, probes)(given).output
        assert_close(
            [outputs[..., sample], torch.tensor(gradients[:, sample])],
            [
                GeneralProgram(predictor._whole, removed, Ragged.empty(3), probes).plain(),
                *torch.autograd.grad(output[:, -1].sin().sum(), given),
            ],
        )


@pytest.mark.parametrize("fills", [1, 3])
def test_replaced_features_give_the_plain_models_outputs(predictor, fills):
    scopes, random = edited_scopes(predictor, 0)
    fill, owner = predictor.x[:fills].squeeze(0), np.array([2, 0, 2])
    keep = random.random((scopes.nodes.sizes[owner].sum(), 3)) < 0.5
    drawn, everywhere = (
        (random.integers(fills, size=keep.shape), not predictor.graph.schema) if fills > 1 else (None, False)
    )
    occluder = predictor.occluder(scopes, fill, probe_all=everywhere)
    assert isinstance(occluder, LaneOccluder)
    probes = scopes.nodes if everywhere else predictor._whole.probes(scopes.variants.targets)
    plain = GeneralOccluder(predictor.general, scopes, probes, fill)
    assert_close([occluder(owner, keep, drawn)], [plain(owner, keep, drawn)])


def test_the_last_hidden_layer_and_its_gradient_are_the_hooked_models(predictor):
    if predictor.graph.schema:
        return  # GradCAM is refused there
    scopes, _ = edited_scopes(predictor, 1)
    program = GeneralProgram(predictor._whole, scopes.variants, Ragged.empty(3), scopes.nodes)
    expected = program.last_hidden(lambda output: output[scopes.nodes.ptr[:-1]].sin().sum())
    assert_close(predictor.last_hidden(scopes, lambda output: output.sin().sum()), expected)


def every_function(x):
    f, positive = nn.functional, x.abs() + 0.5
    parts = [
        *(each(x) for each in (f.gelu, f.elu, f.silu, f.leaky_relu, f.softplus, f.relu6, torch.tanh, torch.sigmoid)),
        *(each(positive) for each in (torch.log, torch.log1p, torch.sqrt, torch.rsqrt, torch.reciprocal)),
        *(positive**power for power in (2, -1, 1.5)),
        *(torch.where(each(x, 0.1), x, -x.exp()) for each in (torch.gt, torch.lt, torch.ge, torch.le, torch.ne)),
        *(f.gelu(x, approximate="tanh"), x.clamp(-0.3, 0.4), x.clamp_min(0.1), x.clamp_max(0.1), 1 - x, x / positive),
        *(x.minimum(x.flip(1)), x.maximum(x.flip(1)), x.lerp(positive, 0.3), x.addcmul(x, positive, value=2)),
        *(x.masked_fill(x == 0, 1), x.nan_to_num(0, 0, 0), x - x.detach()),
        *(x.softmax(1), x.log_softmax(1), f.normalize(x), f.layer_norm(x, [4])),
    ]  # fmt: skip
    return torch.cat(parts, 1)


def test_lanes_compute_each_of_their_functions_as_pytorch_does():
    with seeded_globals(0):
        predictor = Predictor(
            Stack(pyg.GraphConv(4, 4), nn.Linear(4, 4), finish=every_function), random_graph()
        )
    used = {
        value.function for value in predictor.incremental.formulas.hops(predictor.incremental.formulas.output)
    }
    assert set(FUNCTIONS) - used <= {"to", "div"}
    scopes, random = edited_scopes(predictor, 0)
    weights = torch.tensor(random.random(len(scopes.edges.values), np.float32)).requires_grad_()
    output = GeneralProgram(
        predictor._whole, scopes.variants, scopes.edges, Ragged.singletons(scopes.variants.targets)
    )(weights).output
    lanes, arguments = (
        predictor.incremental.subgraphs(scopes.variants, scopes.edges),
        (np.arange(3), weights.detach().numpy()[:, None]),
    )
    torch.testing.assert_close(lanes(*arguments)[..., 0], output, atol=3e-6, rtol=1e-5)
    for column in range(0, output.shape[1], 4):
        (expected,) = torch.autograd.grad(output[:, column].sum(), weights, retain_graph=True)
        found = lanes.gradients(*arguments, lambda output, column=column: output[:, column])
        np.testing.assert_allclose(found[:, 0], expected, atol=2e-5, rtol=1e-4)


class Reversed(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        return x * 1

    @staticmethod
    def backward(context, gradient):
        return -gradient


@pytest.mark.parametrize(
    ("function", "reason"),
    [
        (lambda x: x - x.mean(0), "mixes"),
        (lambda x: x.roll(1, 0) + x, "mixes"),
        (lambda x: x * torch.arange(len(x))[:, None], "place"),
        (lambda x: x * x.max().item(), "calls"),
        (lambda x: x.sort(1).values, "calls sort"),
        (Reversed.apply, "gradients"),
    ],
)
def test_what_no_formula_describes_is_left_to_the_plain_model(function, reason):
    predictor = Predictor(Stack(pyg.GraphConv(4, 4), Through(function), pyg.GraphConv(4, 3)), random_graph())
    with pytest.raises(Untraceable, match=reason):
        IncrementalModel.of(predictor._whole)
    assert predictor.incremental is None


def test_a_formula_that_holds_only_on_the_tiny_graph_fails_its_trials():
    model = Stack(pyg.GraphConv(4, 4), Through(lambda x: x / len(x)), pyg.GraphConv(4, 3))
    predictor = Predictor(model, random_graph())
    assert IncrementalModel.of(predictor._whole) and predictor.incremental is None


def test_a_function_that_lanes_lack_runs_in_pytorch():
    predictor = Predictor(Stack(pyg.GraphConv(4, 4), Through(torch.sin), pyg.GraphConv(4, 3)), random_graph())
    scopes = predictor.scopes(Variants.clean(np.arange(3)))
    subgraphs = predictor.subgraphs(scopes)
    assert predictor.incremental and not isinstance(subgraphs, LaneSubgraphs)
    output = subgraphs(np.arange(3), np.ones((len(scopes.edges.values), 1), bool))
    torch.testing.assert_close(output[..., 0], predictor.clean_output[:3])


def test_only_the_rows_that_an_edit_reaches_are_computed():
    """On a path with one weighted edge, whatever its length."""
    data = random_graph(300, 0).update(
        {"edge_index": torch.tensor([[*range(299), *range(1, 300)], [*range(1, 300), *range(299)]])}
    )
    predictor = Predictor(build("gin"), data)
    free, everyone = Ragged.singletons(predictor.graph.key(np.array([7]), np.array([8]))), np.arange(300)
    program = predictor.compile(Variants.clean(everyone[:1]), free, Ragged(everyone, np.array([0, 300])))
    program(torch.ones(1))
    ((plan, _),) = program._plans.values()
    assert {(int(step.ptr[-1]), len(step.arcs.values)) for step in plan.steps if step.arcs} == {
        (2, 2),
        (4, 4),
    }


@pytest.mark.parametrize("columns", [1, 2, 3])
@pytest.mark.parametrize("kind", ["logits", "log_probabilities", "probabilities"])
def test_a_readout_is_taken_for_linear_only_if_it_is(kind, columns):
    task, labels = gxbench.Task(output=kind, multi_label=False), torch.tensor([0, 1])
    outputs = torch.rand(2, columns, 5, generator=torch.Generator().manual_seed(0)) * 0.9 + 0.05
    outputs = outputs if kind == "probabilities" else outputs.log()
    for readout in (task.score, task.support):
        (expected,) = torch.autograd.grad(readout(outputs.requires_grad_(), labels).sum(), outputs)
        found = readout_gradient(partial(readout, labels=labels), outputs.shape, outputs.detach)
        np.testing.assert_allclose(found, expected, rtol=1e-6)
