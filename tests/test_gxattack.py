"""GXAttack against a dense oracle, and against its controls."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import ttest_rel
from zoo import bench_of, build, random_graph, trained

from gxbench.attacks.common.base import Attack
from gxbench.attacks.common.candidates import draw_candidates
from gxbench.attacks.common.objective import Objective
from gxbench.attacks.common.projection import _project
from gxbench.attacks.flip import RandomFlipping
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.local import LocalFlipping
from gxbench.auditing.bench import Bench
from gxbench.core.ragged import Ragged
from gxbench.engine.predictor import Predictor
from gxbench.explainers.grad import Grad
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.threats.threat import THREATS
from stages.strength.dense_oracle import DenseSystem, project


def problem_of(bench, threat="paper"):
    seen = []

    class Spy(Attack):
        def propose(self, problem):
            seen.append(problem)
            return Ragged.empty(len(problem))

    bench.attack(Spy(), 15, THREATS[threat])
    return seen[0]


@pytest.mark.parametrize("tuned", [True, False])
@pytest.mark.parametrize("beta", [0, 0.1, 3])
def test_the_objective_and_its_gradient_equal_the_dense_oracles(beta, tuned):
    (model, data), bench = trained("syn2"), bench_of("syn2", every=60)
    if not tuned:
        bench.predictor.tuned = None
    problem, dense = problem_of(bench), DenseSystem(model, bench.explainer.mlp, data, torch.float64)
    block = draw_candidates(problem, 96, seed=0)
    flips = (
        0.02 + 0.9 * torch.rand(len(block.values), generator=torch.Generator().manual_seed(0)) ** 4
    ).requires_grad_()
    values = Objective(problem, beta).of_probabilities(block)(flips)
    (gradient,) = torch.autograd.grad(values.sum(), flips)
    for row, target in enumerate(problem.targets.tolist()):
        mine = flips.detach()[block.owner == row].double().requires_grad_()
        ends = tuple(map(torch.from_numpy, bench.predictor.graph.ends(block[row])))
        expected = dense.objective(target, beta)(torch.zeros_like(dense.adjacency).index_put(ends, mine))
        assert values[row].item() == pytest.approx(expected.item(), rel=1e-4, abs=1e-5)
        (slopes,) = torch.autograd.grad(expected, mine)
        np.testing.assert_allclose(
            gradient[block.owner == row], slopes, rtol=1e-3, atol=1e-6 + 1e-4 * slopes.abs().max()
        )


@pytest.mark.parametrize("threat", ["paper", "strict"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("explainer", [PGExplainer(epochs=1), Grad()], ids=["pgexplainer", "grad"])
def test_the_gradient_matches_finite_differences_on_a_deeper_model(explainer, directed, threat):
    data = random_graph(14, 24, directed=directed)
    data.x = data.x.double()
    predictor = Predictor(build("gcn-3").double(), data)
    problem = problem_of(Bench(predictor, explainer.fit(predictor, 0), np.array([3, 4]), 0), threat)
    block = draw_candidates(problem, 8, seed=0)
    flips = torch.linspace(0.1, 0.4, len(block.values), dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(Objective(problem, 1.0).of_probabilities(block), flips)


@given(st.lists(st.floats(-2, 3), min_size=1, max_size=30), st.integers(0, 8))
def test_projection_equals_bisection(values, budget):
    found = np.array(values)
    _project(found, np.array([0, len(found)]), np.array([budget]))
    np.testing.assert_allclose(found, project(torch.tensor(values, dtype=torch.float64), budget), atol=1e-5)


def test_a_block_of_candidates_is_as_strong_as_all_pairs():
    (model, data), bench = trained("syn1"), bench_of("syn1", every=3)
    dense = DenseSystem(model, bench.explainer.mlp, data)
    all_pairs = np.mean([dense.attacked_cosine(target, 10, seed=target) for target in bench.targets.tolist()])
    assert bench.attack(GXAttack(), 10).targets.cosine.mean() <= all_pairs + 0.03


def test_beta_works_and_the_gradient_steps_earn_their_keep():
    bench = bench_of("syn2", every=2)
    none, default, high = (bench.attack(GXAttack(beta=beta), 15).targets for beta in (0, 0.1, 1))
    assert none.cosine.mean() > default.cosine.mean() + 0.1
    assert default.cosine.mean() > high.cosine.mean() + 0.02
    assert (default.label_attacked == default.label_clean).all()
    assert default.cosine.mean() < bench.attack(RandomFlipping(), 15).targets.cosine.mean() - 0.3
    local = bench.attack(LocalFlipping(), default.flips.to_numpy()).targets
    assert ttest_rel(local.cosine, default.cosine).confidence_interval().low > 0


def test_the_published_sampling_rule_keeps_the_first_draw_in_range():
    attack = GXAttack(
        steps=0, start=0.05, resamples=0, sampling="first", samples=2000, wide=True, candidates=32
    )
    flips = bench_of("syn1").attack(attack, 15, THREATS["none"]).targets.flips
    assert flips.between(6, 14).all()
    assert flips.median() <= 7  # the expected count is about 3, so the first draw in range is at its low end
