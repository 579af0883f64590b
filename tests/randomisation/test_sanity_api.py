"""`sanity` against controls, and against the definitions written out plainly."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
import torch
from captum.attr import Saliency
from scipy.stats import entropy, spearmanr
from torch_geometric.data import Data, HeteroData
from torch_geometric.explain import Explainer, GNNExplainer
from torch_geometric.nn import GAT, GraphSAGE, to_hetero
from torch_geometric.utils import k_hop_subgraph

import gxbench
from gxbench.cli import main
from gxbench.engine.predictor import Predictor
from gxbench.explainers.grad import Grad
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.classifier import Training
from gxbench.randomisation.api import sanity, sanity_curves
from gxbench.randomisation.cascade import Cascade
from gxbench.randomisation.emprt import EnhancedMPRT
from gxbench.randomisation.mprt import MPRT
from gxbench.randomisation.noise import perturbed
from gxbench.randomisation.pools import pool_of_nodes
from gxbench.randomisation.smprt import SmoothMPRT
from gxbench.support.errors import InputError
from gxbench.support.seeds import derive, seeded_globals

FEW_SAMPLES = SmoothMPRT(samples=3)
TESTS = [MPRT(), FEW_SAMPLES, SmoothMPRT(samples=3, noise="weights"), EnhancedMPRT(), EnhancedMPRT(pool=1)]


@pytest.fixture(scope="module")
def data():
    return gxbench.load("syn2")


@pytest.fixture(scope="module")
def model(data):
    return Training(epochs=60).gcn(data, 0)


def failing_score(test):
    return 0 if test.higher_is_better else 1


def plain_gradient(model, data, target, label, x=None):
    """Grad on the target's scope, by autograd on the whole graph."""
    weights = torch.ones(data.num_edges, requires_grad=True)
    output = model(data.x if x is None else x, data.edge_index, weights)
    arcs = dict(
        zip(
            map(tuple, data.edge_index.T.tolist()),
            torch.autograd.grad(output[target, label], weights)[0].tolist(),
            strict=True,
        )
    )
    near = {target}
    for _ in range(2):
        near |= {v for u, v in arcs if u in near}
    return np.array([(arcs[u, v] + arcs[v, u]) / 2 for u, v in arcs if u < v and {u, v} <= near])


def stages_of(model, data, order):
    cascade = Cascade(Predictor(model, data), [], 0)
    return [cascade.model(step) for step in cascade.steps(order)]


@pytest.mark.parametrize("order", ["top-down", "bottom-up"])
def test_mprt_follows_its_definition(model, data, order):
    stages, label = stages_of(model, data, order), model(data.x, data.edge_index)[5].argmax()
    trained, *others = (abs(plain_gradient(stage.model, data, 5, label)) for stage in stages)
    expected = [spearmanr(trained, other)[0] for other in others]
    curve = sanity_curves(model, data, "grad", MPRT(order=order), [5])
    assert curve.value.tolist() == pytest.approx([1, *expected])
    assert curve.layer[1] == ("convs.1" if order == "top-down" else "convs.0")
    assert sanity(model, data, "grad", MPRT(order=order), [5]).score[0] == pytest.approx(np.mean(expected))


def test_smprt_averages_signed_scores_before_it_takes_magnitudes(model, data):
    stages, label = stages_of(model, data, "bottom-up"), model(data.x, data.edge_index)[5].argmax()
    features = [perturbed(stages[0], "inputs", 0.1, derive(0, "noise", sample)).x for sample in range(3)]
    assert float((features[0] - data.x).std()) == pytest.approx(0.1 * np.ptp(data.x.numpy()), rel=0.05)
    trained, *others = (
        abs(np.mean([plain_gradient(stage.model, data, 5, label, x) for x in features], 0))
        for stage in stages
    )
    expected = np.mean([np.corrcoef(trained, other)[0, 1] for other in others])
    found = sanity(model, data, "grad", SmoothMPRT(samples=3, similarity="pearson"), [5])
    assert found.score[0] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("size", [1, 16])
def test_emprt_follows_its_definition(model, data, size):
    trained, _, random = stages_of(model, data, "bottom-up")
    pool, labels = pool_of_nodes(trained, size, 0), trained.clean_labels
    members = np.flatnonzero(pool == pool[5]).tolist()
    assert size <= len(members) < 2 * size

    def entropies(stage):
        scores = np.concatenate([plain_gradient(stage.model, data, node, labels[node]) for node in members])
        outputs = stage.model(data.x, data.edge_index)[members].softmax(1)
        return np.array([entropy(np.histogram(scores, 100)[0]), entropy(outputs, axis=1).mean()])

    rise, output_rise = entropies(random) / entropies(trained) - 1
    found = sanity(model, data, "grad", EnhancedMPRT(pool=size), [5]).iloc[0]
    assert (found.score, found.rise_per_output_rise) == pytest.approx((rise, rise / output_rise), abs=1e-5)


@pytest.mark.parametrize("test", TESTS)
def test_an_explainer_that_ignores_the_model_fails_exactly(model, data, test):
    def features_only(model, x, edge_index, target):
        return x[edge_index[0], 0]

    for explainer, targets in (("fixed-hash", None), (features_only, [5])):
        found = sanity(model, data, explainer, test, targets)
        assert (found.status == "ok").mean() > 0.99
        assert (found.score == failing_score(test)).all()


@pytest.mark.parametrize("test", TESTS)
def test_random_scores_get_about_zero(model, data, test):
    scores = sanity(model, data, "random", test).score
    assert abs(scores.mean()) < 0.04
    assert scores.std() > 0


@pytest.mark.parametrize("test", TESTS)
def test_unusable_targets_get_a_status_and_the_failing_score(test):
    arcs = torch.tensor([[0, 2, 3, 5, 6, 8, 9], [1, 3, 4, 6, 7, 9, 10]])
    data = Data(torch.arange(24.0).view(12, 2).sin(), torch.cat([arcs, arcs.flip(0)], 1))

    def explainer(model, x, edge_index, target):
        return edge_index.sum(0) * {2: 0.0, 5: torch.nan}.get(target, 1.0)

    arguments = GraphSAGE(2, 4, 2, 2), data, explainer, test, [11, 0, 2, 5, 8]
    found = sanity(*arguments)
    assert found.status.tolist() == [
        "no edges",
        "one edge",
        "constant explanation",
        "non-finite explanation",
        "ok",
    ]
    assert (found.score == failing_score(test)).all()
    assert not found.isna().any(axis=None)
    assert not sanity_curves(*arguments).isna().any(axis=None)


@pytest.mark.parametrize("after", [0.0, torch.nan])
def test_an_explanation_that_only_randomising_breaks_counts_as_destroyed(model, data, after):
    def explainer(given, x, edge_index, target):
        return edge_index.sum(0) * (1.0 if torch.equal(given.convs[1].bias, model.convs[1].bias) else after)

    for test, score in ((MPRT(), 0), (EnhancedMPRT(pool=1), -1)):
        found = sanity(model, data, explainer, test, [5]).iloc[0]
        assert (found.status, found.score, found.collapsed) == ("ok", score, 1)


@pytest.mark.parametrize("test", TESTS)
@pytest.mark.parametrize("explainer", ["grad", "random"])
def test_a_score_does_not_depend_on_the_other_targets(model, data, explainer, test):
    among_all = sanity(model, data, explainer, test).iloc[[200, 3]].reset_index(drop=True)
    pd.testing.assert_frame_equal(sanity(model, data, explainer, test, [200, 3]), among_all)


def test_each_randomised_model_gets_its_own_fit_for_the_trained_labels(model, data):
    fits = []

    class Watched(Grad):
        def fit(self, predictor, seed):
            fits.append(predictor)
            return self

    sanity(model, data, Watched(), FEW_SAMPLES, [5])
    assert len({float(fit.clean_output.sum()) for fit in fits}) == len(fits) == 3
    assert all(torch.equal(fit.clean_labels, fits[0].clean_labels) for fit in fits)


@pytest.mark.parametrize("test", TESTS[:4])
def test_the_caller_keeps_model_data_and_random_state(data, test):
    model = GraphSAGE(10, 8, 2, 2, norm="batch_norm", dropout=0.5).train()
    state, x, random = copy.deepcopy(model.state_dict()), data.x.clone(), torch.get_rng_state()
    sanity(model, data, PGExplainer(epochs=1, fit_nodes=8), test, [5])
    torch.testing.assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert model.training
    assert all(parameter.requires_grad and parameter.grad is None for parameter in model.parameters())
    assert torch.equal(data.x, x)
    assert torch.equal(torch.get_rng_state(), random)


def test_a_pyg_explainer_is_rebound_to_each_randomised_float64_model(data):
    data = data.clone()
    data.x = data.x.double()
    with seeded_globals(0):
        model = GAT(10, 8, 2, 2).double()
    config = {"mode": "multiclass_classification", "task_level": "node", "return_type": "raw"}
    explainer = Explainer(model, GNNExplainer(epochs=2), "model", config, edge_mask_type="object")
    for method in ("grad", explainer):
        found = sanity(model, data, method, "mprt", [5]).iloc[0]
        assert found.status == "ok"
        assert found.score < 0.99


@pytest.mark.parametrize("test", TESTS[:4])
def test_a_heterogeneous_graph(test):
    class Typed(torch.nn.Module):
        def __init__(self, metadata):
            super().__init__()
            self.inner = to_hetero(GraphSAGE(-1, 8, 2, 2), metadata)

        def forward(self, x_dict, edge_index_dict):
            return self.inner(x_dict, edge_index_dict)["paper"]

    with seeded_globals(0):
        data, arcs = HeteroData(), torch.stack([torch.arange(60) % 13, torch.arange(60) % 20])
        data["author"].x, data["paper"].x = torch.randn(13, 3), torch.randn(20, 5)
        data["paper"].y = torch.arange(20) % 2
        data["author", "writes", "paper"].edge_index = arcs
        data["paper", "by", "author"].edge_index = arcs.flip(0)
        model = Typed(data.metadata())
        model(data.x_dict, data.edge_index_dict)
    found = sanity(model, data, "grad", test, [0, 19])
    assert found[["target", "status"]].to_numpy().tolist() == [[0, "ok"], [19, "ok"]]
    assert (found.score != failing_score(test)).all()
    # The last layer's messages to authors reach no output, so they are no step.
    assert sanity_curves(model, data, "grad", test, [0]).step.max() == 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": "mrpt"}, "choose from mprt, smprt, emprt"),
        ({"test": []}, "unknown test"),
        ({"seed": "0"}, "seed"),
    ],
)
def test_bad_input(model, data, options, message):
    with pytest.raises(InputError, match=message):
        sanity(model, data, **options)


def test_the_command(tmp_path, capsys):
    out = tmp_path / "out"
    command = ["sanity", "syn1", "--explainer", "fixed-hash", "--targets", "4", "--out", str(out)]
    main(command)
    main([*command, "--test", "smprt", "--samples", "2"])
    assert "smprt of fixed-hash: 1.000, the mean of 4 targets (lower is better)" in capsys.readouterr().out
    assert json.loads((out / "summary.json").read_text())["curve"] == {
        "trained": 1,
        "convs.0": 1,
        "convs.1": 1,
    }
    assert pd.read_csv(out / "targets.csv").score.tolist() == [1] * 4
    assert len(pd.read_csv(out / "curves.csv")) == 12
    with pytest.raises(SystemExit, match="--samples is no setting of --test emprt"):
        main([*command, "--samples", "2"])
    with pytest.raises(SystemExit, match="bins: input should be greater than or equal to 2"):
        main([*command, "--bins", "1"])


@pytest.mark.parametrize("noise", ["inputs", "weights"])
def test_a_varied_cascade_equals_a_new_one(model, data, noise):
    first, rows = Cascade(Predictor(model, data), [Grad()], 0), np.arange(8)
    before = FEW_SAMPLES.curve(first, rows).columns["value"]
    changed = perturbed(first.predictor, noise, 0.5, 0)
    shared, new = (
        FEW_SAMPLES.curve(cascade, rows).columns["value"]
        for cascade in (first.varied(changed), Cascade(changed, [Grad()], 0))
    )
    assert np.array_equal(shared, new)
    assert not np.array_equal(shared, before)


def test_smprt_equals_a_loop_over_captum(model, data):
    test, node = SmoothMPRT(samples=7), 5
    cascade = Cascade(Predictor(model, data), [], 0)
    noisy = [perturbed(cascade.predictor, "inputs", 0.1, derive(0, "noise", sample)).x for sample in range(7)]
    in_scope = k_hop_subgraph(node, 2, data.edge_index)[3]
    pair = data.edge_index[:, in_scope].sort(0).values.unique(dim=1, return_inverse=True)[1]

    def explain(model, x):
        saliency = Saliency(lambda weights: model(x, data.edge_index, weights[0])[[node]])
        ones = torch.ones(1, data.num_edges, requires_grad=True)
        return saliency.attribute(ones, int(cascade.predictor.clean_labels[node]), abs=False)[0, in_scope]

    trained, *others = (
        abs(np.bincount(pair, sum(explain(cascade.model(step).model, x) for x in noisy)))
        for step in cascade.steps(test.order)
    )
    expected = np.mean([spearmanr(trained, other)[0] for other in others])
    assert sanity(model, data, "grad", test, [node]).score[0] == pytest.approx(expected)
