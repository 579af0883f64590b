import os
import pickle
import shutil
import sys
from collections import defaultdict

import numpy as np
import pytest
import torch
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.datasets import Planetoid

from gxbench import InputError, load


class MakesAFolder:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


class ShapeGGen:
    """Has the fields of GraphXAI's class."""

    def __init__(self, **fields):
        vars(self).update(fields)


def assert_same_tensors(ours, expected):
    for name, value in expected:
        torch.testing.assert_close(ours[name], value, rtol=0, atol=0)


@pytest.fixture
def citeseer(tmp_path):
    """Raw files with CiteSeer's quirks: shuffled test nodes with a gap, a loop and a repeated edge."""
    raw = tmp_path / "root" / "CiteSeer" / "raw"
    raw.mkdir(parents=True)
    rng = np.random.default_rng(0)
    x = sparse.csr_matrix(rng.integers(2, size=(513, 4)).astype(np.float32))
    y = np.eye(3, dtype=np.int32)[rng.integers(3, size=513)]
    graph = defaultdict(list, {0: [0, 513, 5, 5], 5: [0], 513: [0]})
    parts = {"x": x[:6], "y": y[:6], "allx": x[:510], "ally": y[:510], "tx": x[510:], "ty": y[510:]}
    for name, part in (parts | {"graph": graph}).items():
        (raw / f"ind.citeseer.{name}").write_bytes(pickle.dumps(part, protocol=4))
    (raw / "ind.citeseer.test.index").write_text("513\n510\n512\n")
    return raw


def test_planetoid_folders_equal_pyg_and_stay_untouched(citeseer):
    root = citeseer.parents[1]
    before = sorted(root.rglob("*"))
    loaded = [load(folder) for folder in (root, citeseer.parent, citeseer)]
    assert sorted(root.rglob("*")) == before
    for data in loaded:
        assert_same_tensors(data, Planetoid(root, "CiteSeer")[0])
        assert data.valid_mask.equal(data.val_mask)


@pytest.mark.filterwarnings("ignore")  # PyG's reader, on pickles from old NumPy and SciPy
def test_cora_equals_pyg(reference_data, tmp_path):
    shutil.copytree(reference_data / "cora/Cora/raw", tmp_path / "Cora/raw")
    assert_same_tensors(load(reference_data / "cora"), Planetoid(tmp_path, "Cora")[0])


def test_a_name_is_fetched_once_and_a_failure_leaves_nothing(citeseer, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setattr(Planetoid, "url", str(citeseer))
    with pytest.raises(InputError, match=r"^could not download pubmed from .*raw files$"):
        load("pubmed")
    assert not list((tmp_path / "cache/gxbench").iterdir())
    fetched = load("CiteSeer")
    assert_same_tensors(fetched, load(citeseer))
    shutil.rmtree(citeseer)
    assert_same_tensors(load("citeseer"), fetched)


def test_missing_and_damaged_planetoid_files_are_named(citeseer):
    part = citeseer / "ind.citeseer.tx"
    part.write_bytes(part.read_bytes()[:50])
    with pytest.raises(InputError, match=r"ind\.citeseer\.tx: not a Planetoid file"):
        load(citeseer)
    part.unlink()
    with pytest.raises(InputError, match=r"ind\.citeseer\.tx: this Planetoid file is missing"):
        load(citeseer)


def test_graphxai_file_equals_its_npz(reference_data):
    ours, expected = load(reference_data / "graphxai/dataset_Syn1.pth"), load(reference_data / "syn/syn1.npz")
    assert sorted(ours.keys()) == sorted(expected.keys())
    assert_same_tensors(ours, expected)


def test_graphxai_tensors_may_be_views(tmp_path, monkeypatch):
    module = "graphxai.datasets.shape_graph"
    for name in ("graphxai", module):
        monkeypatch.setitem(sys.modules, name, sys.modules[__name__])
    monkeypatch.setattr(ShapeGGen, "__module__", module)
    graph = Data(
        x=torch.arange(9.0).view(3, 3).T[1:, 1:],
        edge_index=torch.tensor([[0, 1], [1, 0]]),
        y=torch.tensor([0, 0]),
        shape=torch.tensor([1, 0]),
    )
    torch.save(ShapeGGen(graph=graph, num_hops=2), tmp_path / "g.pth")
    data = load(tmp_path / "g.pth")
    assert data.x.tolist() == [[4, 7], [5, 8]]
    assert data.truth_edges.tolist() == [[1, 0, 1]]


def test_pickles_that_would_run_code_are_refused(citeseer, tmp_path):
    payload = MakesAFolder(tmp_path / "ran")
    torch.save({"graph": payload}, tmp_path / "zipped.pth")
    (tmp_path / "plain.pth").write_bytes(pickle.dumps(payload))
    (citeseer / "ind.citeseer.graph").write_bytes(pickle.dumps(payload))
    for source in (tmp_path / "zipped.pth", citeseer):
        with pytest.raises(InputError, match=r"refused, because it would run '\w+\.mkdir'"):
            load(source)
    with pytest.raises(InputError, match="cannot be read without running code"):
        load(tmp_path / "plain.pth")
    assert not (tmp_path / "ran").exists()


def test_a_weights_file_is_not_taken_for_a_graph(tmp_path):
    torch.save({"weight": torch.ones(2)}, tmp_path / "model.pt")
    with pytest.raises(InputError, match=r"not a graph.*it holds a dict"):
        load(tmp_path / "model.pt")
