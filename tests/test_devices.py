"""Another device against the CPU.

PyTorch's `lazy` device computes on the CPU but, like a GPU, refuses tensors that were left behind.
"""

import numpy as np
import pytest
import torch
import torch._lazy.ts_backend
from test_engine import some_pairs
from torch.testing import assert_close
from zoo import Stack, audit, build, random_graph

import gxbench
from gxbench.attacks.common.aims import CosineAim
from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.objective import Objective
from gxbench.attacks.gxattack import GXAttack
from gxbench.auditing.bench import Bench
from gxbench.cli import main
from gxbench.engine.predictor import Predictor
from gxbench.explainers.grad import Grad
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.pgm import PGMExplainer
from gxbench.heterogeneous.training import Training
from gxbench.threats.referee import Referee
from gxbench.threats.threat import THREATS

CLOSE = {"atol": 2e-6, "rtol": 1e-3}
torch._lazy.ts_backend.init()


@pytest.fixture(params=["lazy", "cuda"])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no GPU")
    return request.param


def objective_and_gradient(predictor, explainer):
    bench, found = Bench(predictor, explainer, np.array([3, 4]), 0), []

    def work(batch, clean):
        referee = Referee(THREATS["paper"], predictor.graph, predictor.task, clean, np.full(2, 5))
        problem, block = (
            Problem(predictor, explainer, bench.relaxable, clean, referee, 0, CosineAim(clean, "cosine")),
            some_pairs(predictor, 2, 0),
        )
        probabilities = torch.linspace(0.1, 0.6, len(block.values), requires_grad=True)
        value = Objective(problem, 1.0).of_probabilities(block)(probabilities)
        found.extend([value, *torch.autograd.grad(value.sum(), probabilities)])
        return {}

    bench.map(work, "")
    return found


@pytest.mark.parametrize("explainer", [PGExplainer(epochs=1), Grad()], ids=lambda each: each.name)
@pytest.mark.parametrize("name", ["gcn", "gat", "sage", "transformer", "hand-written"])
def test_the_objective_and_its_gradient_agree_with_the_cpus(device, name, explainer):
    here, there = (Predictor(build(name), random_graph(), device=each) for each in ("cpu", device))
    explainer = explainer.fit(here, 0)
    expected = objective_and_gradient(here, explainer)
    assert expected[1].abs().max() > 1e-4
    assert_close(objective_and_gradient(there, explainer), expected, **CLOSE)


@pytest.mark.parametrize(
    "explainer", ["guidedbp", "gradcam", IntegratedGradients(steps=2), PGMExplainer(samples=20)]
)
def test_explanations_agree_with_the_cpus(device, explainer):
    data = random_graph()
    data.edge_weight = torch.ones(data.num_edges)
    here, there = (
        gxbench.explain(build("gcn"), data, 3, explainer, device=each).sort_values(["u", "v"])
        for each in ("cpu", device)
    )
    assert_close(there.score.to_numpy(copy=True), here.score.to_numpy(copy=True), **CLOSE)


@pytest.mark.parametrize(
    "device", ["cuda"], indirect=True
)  # `lazy` fails on the indexing that splits by type
def test_a_heterogeneous_model_agrees_with_the_cpus(device):
    data = gxbench.synhin("acm", motifs=10, features=4)
    model = Training(epochs=2).fit("hgt", data)
    here, there = (
        gxbench.explain(model, data, 0, "grad", device=each).score.sort_values() for each in ("cpu", device)
    )
    assert_close(there.to_numpy(copy=True), here.to_numpy(copy=True), **CLOSE)


def test_an_audit_runs_the_model_on_the_device_and_leaves_the_callers_where_it_was(device):
    seen = set()
    model = Stack(*build("gcn").convs, finish=lambda logits: (seen.add(logits.device.type), logits)[1])
    call = model, random_graph(), PGExplainer(epochs=1, fit_nodes=4), GXAttack(steps=2)
    here, there = (audit(*call, targets=[3, 4], sanity="mprt", device=each) for each in ("cpu", device))
    assert seen == {"cpu", device}
    assert {parameter.device.type for parameter in model.parameters()} == {"cpu"}
    assert there.flips.equals(here.flips)
    assert there.settings["device"] == device


def test_a_model_that_makes_cpu_tensors_is_refused(device):
    model = Stack(*build("gcn").convs, finish=lambda logits: logits + torch.ones(3))
    with pytest.raises(gxbench.InputError, match=f"the model cannot run on {device}"):
        Predictor(model, random_graph(), device=device)


@pytest.mark.parametrize("name", ["gpu", "cuda:99", "meta", 1.5])
def test_a_device_that_is_not_there_is_refused(name, tmp_path):
    with pytest.raises(gxbench.InputError, match=r"^device: cannot use [^\n]*$"):
        audit(build("gcn"), random_graph(), device=name)
    with pytest.raises(SystemExit, match="error: device: cannot use"):
        main(["sanity", "syn1", "--device", str(name), "--out", str(tmp_path / "out")])
