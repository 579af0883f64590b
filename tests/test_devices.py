"""Another device against the CPU.

PyTorch's `lazy` device computes on the CPU but, like a GPU, refuses tensors that were left behind.
"""

import numpy as np
import pytest
import torch
import torch._lazy.ts_backend
from test_engine import some_pairs
from torch.overrides import TorchFunctionMode
from torch.testing import assert_close
from zoo import Stack, audit, build, random_graph

import gxbench
from gxbench.attacks.common.aims import CosineAim
from gxbench.attacks.common.base import Problem
from gxbench.attacks.common.objective import Objective
from gxbench.attacks.common.projection import projection
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.loss import LossAttack
from gxbench.auditing.bench import Bench
from gxbench.cli import main
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.grad import Grad
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.pgm import PGMExplainer
from gxbench.graph.graph import Variants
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
        found.extend([value.cpu(), *torch.autograd.grad(value.sum(), probabilities)])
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


def test_the_inner_loops_move_nothing_to_or_from_the_device(device):
    """Whatever is moved is moved before the first step or after the last."""

    class Moves(TorchFunctionMode):
        count = 0

        def __torch_function__(self, function, types, args=(), kwargs=None):
            result = function(*args, **(kwargs or {}))
            given = args[0].device.type if args and torch.is_tensor(args[0]) else "cpu"
            self.count += (
                function in (torch.as_tensor, torch.Tensor.to, torch.Tensor.cpu)
                and given != result.device.type
            )
            return result

    predictor = Predictor(build("sage"), random_graph(), device=device)
    fitted, scopes = (
        PGExplainer(epochs=1, fit_nodes=2).fit(predictor, 0),
        predictor.scopes(Variants.clean(np.array([3]))),
    )

    def moves(steps):
        with Moves() as mode:
            for attack in (GXAttack(steps=steps, resamples=0), LossAttack(epochs=steps)):
                Bench(predictor, fitted, np.array([3]), 0).attack(attack, 1)
            GNNExplainer(epochs=steps).explain(predictor, scopes, predictor.clean_labels[[3]], 0)
        return mode.count

    assert 0 < moves(1) >= moves(2)


def test_the_projection_is_the_cpus(device):
    rows, budget = Ragged.counting(np.array([30, 0, 5, 8])), np.array([3, 1, 0, 20])
    values = 3 * torch.rand(43, dtype=torch.float64, generator=torch.Generator().manual_seed(0)) - 1
    here, there = (
        projection(rows, budget, torch.device(each))(values.to(each, copy=True)) for each in ("cpu", device)
    )
    assert_close(there.cpu(), here, atol=1e-8, rtol=0)
    assert_close(rows.total(here)[:3].numpy(), budget[:3] * [1.0, 0, 0])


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
