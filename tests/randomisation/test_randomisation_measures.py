"""Similarities and complexities against Quantus and hand-computed values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gxbench.core.ragged import Ragged, offsets
from gxbench.randomisation.complexity import evenness, histogram_entropy, share_entropy
from gxbench.randomisation.similarity import mse, pearson, spearman
from gxbench.randomisation.vectors import status_for_tests

quick = settings(max_examples=60, derandomize=True, deadline=None)


def ragged(*rows):
    return Ragged(np.concatenate([np.array(row, float) for row in rows]), offsets([len(row) for row in rows]))


@pytest.fixture(scope="module")
def quantus():
    return pytest.importorskip("quantus.functions")


@pytest.fixture(scope="module")
def vectors():
    """Pairs of many sizes and scales. Every other one is rounded, for ties and values on bin borders."""
    random, pairs = np.random.default_rng(0), []
    for index, size in enumerate([2, 3, 5, 11, 20, 64, 176, 1000] * 6):
        pair = random.normal(size=(2, size))
        pairs.append(pair.round(1) if index % 2 else pair * 10.0 ** random.integers(-6, 3))
    return [[pair[side] for pair in pairs] for side in (0, 1)]


def test_similarities_equal_those_of_quantus(quantus, vectors):
    oracles = {
        spearman: quantus.similarity_func.correlation_spearman,
        pearson: quantus.similarity_func.correlation_pearson,
        mse: quantus.loss_func.mse,
    }
    for ours, theirs in oracles.items():
        expected = [theirs(a, b) for a, b in zip(*vectors, strict=True)]
        np.testing.assert_allclose(
            ours(*(ragged(*side) for side in vectors)), expected, rtol=1e-9, atol=1e-12
        )


@pytest.mark.parametrize("bins", [2, 10, 100, 500])
def test_histogram_entropy_equals_that_of_quantus(quantus, vectors, bins):
    expected = [quantus.complexity_func.discrete_entropy(a, a, n_bins=bins) for a in vectors[0]]
    np.testing.assert_allclose(histogram_entropy(ragged(*vectors[0]), bins), expected, atol=1e-12)


def test_other_complexities_equal_those_of_quantus(quantus, vectors):
    functions, rows = quantus.complexity_func, [row / abs(row).max() for row in vectors[0]]
    entropies = [functions.entropy(abs(row), row) for row in rows]
    ginis = [functions.gini_coeffiient(abs(row), row) for row in rows]
    np.testing.assert_allclose(share_entropy(ragged(*rows)), entropies, atol=1e-12)
    np.testing.assert_allclose(1 - evenness(ragged(*rows)), ginis, atol=1e-6)


def test_hand_computed_values_and_degenerate_rows():
    first, second = ragged([1, 2, 3, 4], [], [7], [0.1] * 3), ragged([10, 30, 20, 40], [], [1], [1, 2, 3])
    assert spearman(first, second) == pytest.approx([0.8, 0, 0, 0])
    assert pearson(first, second).tolist()[1:] == [0, 0, 0]
    assert histogram_entropy(first, 2) == pytest.approx([np.log(2), 0, 0, 0])
    assert histogram_entropy(first, 100)[0] == pytest.approx(np.log(4))
    assert evenness(ragged([0, 0, 0, 5], [2, -2], [0, 0])) == pytest.approx([0.25, 1, 0])


def test_statuses():
    assert status_for_tests(ragged([1, 2], [], [3], [2, -2], [1, np.nan], [np.inf, 1])).tolist() == [
        "ok", "no edges", "one edge", "constant explanation", *["non-finite explanation"] * 2,
    ]  # fmt: skip


@quick
@given(st.lists(st.lists(st.floats(-1e150, 1e150), max_size=12), min_size=1, max_size=4))
def test_any_finite_rows_give_bounded_values(rows):
    vectors = ragged(*rows)
    varied = [len(set(row)) > 1 for row in rows]
    assert spearman(vectors, vectors).tolist() == varied
    assert np.isin(pearson(vectors, vectors), [0, 1]).all()
    entropy = histogram_entropy(vectors, 100)
    assert ((entropy >= 0) & (entropy <= np.log(vectors.sizes.clip(min=1)) + 1e-12)).all()
