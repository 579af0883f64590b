import os
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["TQDM_DISABLE"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    # Every core has a worker already, and OpenMP threads that wait for a busy core slow a test twentyfold.
    os.environ["OMP_NUM_THREADS"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    if "GXBENCH_REFERENCE_DATA" not in os.environ:
        pytest.skip("GXBENCH_REFERENCE_DATA is not set")
    return Path(os.environ["GXBENCH_REFERENCE_DATA"])


@pytest.fixture(scope="module")
def no_searched_levels():
    """Chance and ceiling only for the scopes that `PlainOracle` can check, and no `refined` beside the explainer.

    Searching would take most of the time.
    """
    from gxbench.explainers.nearest import Nearest  # PyTorch must load after its threads are set

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("gxbench.metrics.levels.EXACT_EDGES", 7)
        patch.setattr("gxbench.metrics.levels.searched_levels", lambda game, seed: [[0], [1]])
        patch.setattr("gxbench.metrics.robust_fidelity.SAMPLES", 2)
        patch.setattr("gxbench.auditing.controls.ALTERNATIVE", Nearest())
        yield
