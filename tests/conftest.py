import gc
import os
from copy import deepcopy
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings
from ruamel.yaml import YAML

os.environ["TQDM_DISABLE"] = "1"
if "PYTEST_XDIST_WORKER" in os.environ:
    # Every core has a worker already, and OpenMP threads that wait for a busy core slow a test twentyfold.
    os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(20_000)  # fewer collections than at the usual 700
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
FEW_KERNELS = ("pipeline/", "heterogeneous/", "execution/test_fingerprints", "datasets/test_table")


def pytest_collection_modifyitems(items):
    """With a cold cache, the first worker runs these while the second compiles the kernels for both."""
    items.sort(key=lambda item: not item.nodeid.removeprefix("tests/").startswith(FEW_KERNELS))


def pytest_collection_finish():
    """The garbage collector would otherwise go through all of PyTorch's and PyG's objects again and again."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def yaml_parsed_once():
    """DVC and the stages parse a file again for each block that they read: most of their tests' time."""
    load, parsed = YAML.load, {}

    def cached(yaml, source):
        text = source.read_bytes() if isinstance(source, Path) else source
        if yaml.typ != ["safe"] or not isinstance(text, str | bytes):
            return load(yaml, source)
        if text not in parsed:
            parsed[text] = load(yaml, source)
        return deepcopy(parsed[text])

    with patch.object(YAML, "load", cached):
        yield


@pytest.fixture(scope="session")
def reference_data():
    if "GXBENCH_REFERENCE_DATA" not in os.environ:
        pytest.skip(
            "no reference data: set GXBENCH_REFERENCE_DATA, or put it in ../shared/data for `make test`"
        )
    return Path(os.environ["GXBENCH_REFERENCE_DATA"])


@pytest.fixture
def brief_stand_in(monkeypatch):
    """One epoch for the PGExplainer that GXAttack attacks where an explainer has no gradients."""
    from gxbench.explainers.pgexplainer import PGExplainer

    monkeypatch.setattr("gxbench.auditing.bench.PGExplainer", partial(PGExplainer, epochs=1))


@pytest.fixture(scope="module")
def no_searched_levels():
    """`zoo.unsearched_levels` from here to the end of the file."""
    from zoo import unsearched_levels  # PyTorch must load after its threads are set

    with unsearched_levels():
        yield
