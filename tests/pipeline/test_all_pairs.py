"""The benchmark's attack over all pairs, against autograd through PyG's own layers."""

import numpy as np
import pytest
import torch
import zoo

from benchmarks.all_pairs import AllPairs, first_draw
from stages.strength.dense_oracle import project


@pytest.mark.parametrize("per_direction", [True, False])
@pytest.mark.parametrize("budget", [1, 100])
def test_the_probabilities_are_those_of_plain_projected_ascent(per_direction, budget):
    data, model, target = zoo.random_graph(12, 18), zoo.build("gcn"), 3
    label = model(data.x, data.edge_index)[target].argmax()
    source, sink = arcs = (1 - torch.eye(12)).nonzero().T
    present = torch.zeros(12, 12).index_put(tuple(data.edge_index), torch.tensor(1.0))
    free = torch.zeros(12, 12)

    def flips():
        return free if per_direction else free.triu(1) + free.triu(1).T

    for _ in range(8):
        free.requires_grad_()
        weights = (present + flips() * (1 - 2 * present))[source, sink]
        logits = model(data.x, arcs, edge_weight=weights)[target]
        free = project(
            free.detach() + 0.5 * torch.autograd.grad(logits.log_softmax(0)[label], free)[0], budget
        )
    assert (float(free.sum()) == pytest.approx(budget, abs=1e-3)) == (budget == 1)
    found = AllPairs(model, data, per_direction, budget, 0.5, 8).probabilities(target)
    assert torch.allclose(found.T, flips(), atol=1e-3)


def test_only_arcs_to_a_higher_number_are_drawn_each_with_its_probability():
    probabilities, generator = torch.zeros(4, 4), np.random.default_rng(0)
    probabilities[1, 0], probabilities[3, 1], probabilities[3, 2], probabilities[0, 2] = 0.2, 0.7, 1, 1
    counts = np.zeros((4, 4))
    for _ in range(2000):
        counts[tuple(first_draw(probabilities, generator, 1, 0, 9).T)] += 1
    assert counts / 2000 == pytest.approx(probabilities.T.triu().numpy(), abs=0.03)
    assert len(first_draw(probabilities, generator, 200, 3, 3)) == 3
