"""The meta-evaluation on tests whose reliability is known."""

import numpy as np
import pytest

import gxbench
from gxbench.engine.predictor import Predictor
from gxbench.models.classifier import Training
from gxbench.randomisation.meta import CRITERIA, Perturbations, Strengths, consistency, meta_evaluate
from gxbench.support.errors import InputError

EXPLAINERS, ROWS = 4, np.arange(300)


@pytest.fixture(scope="module")
def predictor():
    data = gxbench.load("syn2")
    return Predictor(Training(epochs=60).gcn(data, 0), data)


def criteria(score, predictor, iterations=1):
    tables = [
        meta_evaluate(lambda changed: {"fake": score(changed)}, predictor, ROWS, Perturbations(), seed)
        for seed in range(iterations)
    ]
    assert tables[0].perturbation.tolist() == ["inputs", "weights"]
    return np.mean([table[[*CRITERIA, "mc"]].mean() for table in tables], axis=0).tolist()


def test_a_constant_test(predictor):
    assert criteria(lambda _: np.full((EXPLAINERS, len(ROWS)), 0.3), predictor) == [1, 0, 1, 0, 0.5]


def test_a_test_that_returns_noise(predictor):
    random = np.random.default_rng(0)
    found = criteria(lambda _: random.random((EXPLAINERS, len(ROWS))), predictor, iterations=12)
    assert found[:2] == pytest.approx([0.5, 0.5], abs=0.06)
    assert found[2:4] == pytest.approx([1 / EXPLAINERS, 0.5], abs=0.03)


def test_an_ideal_test(predictor):
    def score(changed):
        kept = (changed.clean_output.argmax(1) == predictor.clean_labels)[ROWS].numpy()
        return np.arange(EXPLAINERS)[:, None] + kept

    assert criteria(score, predictor) == pytest.approx([1] * 5, abs=1e-3)


def test_hand_computed_consistency():
    before = np.array([[1, 2, 3, 4, 9], [2, 3, 4, 5, np.nan]])
    after = np.array([[[0.9, 1.8, 2.7, 5.5, np.nan], [2, 3, 4, 5, 0]]])
    # The first explainer's only gain has rank 4, and 7 of the 16 sign patterns sum to 4 or less.
    p = (2 * 7 / 16 + 1) / 2
    assert consistency(before, after, disruptive=False) == pytest.approx((p, 6 / 8))
    assert consistency(before, after, disruptive=True) == pytest.approx((1 - p, 3 / 8))


def test_a_disruption_that_changes_no_label_is_refused(predictor):
    weak = Perturbations(inputs=Strengths(minor=1e-9, disruptive=1e-9))
    with pytest.raises(InputError, match=r"inputs\.disruptive: no draw"):
        meta_evaluate(lambda _: {"fake": np.ones((2, len(ROWS)))}, predictor, ROWS, weak, 0)
