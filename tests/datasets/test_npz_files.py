import zipfile

import numpy as np
import pytest

from gxbench import InputError, load
from gxbench.datasets.npz import read_npz, write_npz
from gxbench.datasets.shapeggen import PAPER

PAIR = {"x": np.array([[0.5], [2.0]]), "edge_index": np.array([[0], [1]], dtype=np.int32)}


def test_a_written_graph_loads_like_the_built_in_name(tmp_path):
    arrays = PAPER["syn1"].generate(3)
    write_npz(arrays, tmp_path / "g.npz")
    np.testing.assert_equal(read_npz(tmp_path / "g.npz"), arrays)
    assert np.load(tmp_path / "g.npz")["format_version"] == 1
    for data in (load(tmp_path / "g.npz"), load("Syn1", seed=3)):
        np.testing.assert_equal({name: value.numpy() for name, value in data}, arrays)


def test_bytes_depend_on_the_arrays_alone(tmp_path):
    write_npz(PAIR, tmp_path / "a.npz")
    write_npz(dict(reversed(PAIR.items())), tmp_path / "b.npz")
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert {entry.date_time[0] for entry in zipfile.ZipFile(tmp_path / "a.npz").infolist()} == {1980}


def test_a_users_file_keeps_ids_and_one_way_edges(tmp_path):
    np.savez_compressed(tmp_path / "g.npz", **PAIR, node_ids=["a", "b"], y=[[2.0], [-1.0]], val_mask=[0, 1])
    data = load(tmp_path / "g.npz", directed=True)
    assert (data.node_ids, data.y.tolist(), data.valid_mask.tolist()) == (["a", "b"], [2, -1], [False, True])
    assert data.edge_index.tolist() == [[0], [1]] and data.directed is True


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 2}, "format_version is 2"),
        ({"y": np.array([{}, {}])}, "not an .npz file of plain arrays"),
        ({"y": [0.5, 1]}, "y must hold whole numbers, got 0.5"),
        ({"y": [-2, 1]}, "labels must be 0 to .* got -2"),
        ({"y": [[0, 2], [1, 0]]}, "one class number per node"),
        ({"edge_weight": [[1, 2]]}, "one number per edge"),
        ({"edge_index": [[0], [np.nan]]}, "must hold node numbers"),
        ({"x": [["a"], ["b"]]}, "x must hold numbers"),
        ({"train_mask": [0, 7]}, "train_mask must hold true or false, got 7"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, change, message):
    np.savez(tmp_path / "g.npz", **PAIR | change)
    with pytest.raises(InputError, match=rf"g\.npz: .*{message}"):
        load(tmp_path / "g.npz")


def test_truncated_and_oversized_files_are_refused(tmp_path, monkeypatch):
    write_npz(PAIR, tmp_path / "g.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "g.npz").read_bytes()[:200])
    with pytest.raises(InputError, match=r"not an \.npz"):
        load(tmp_path / "cut.npz")
    monkeypatch.setattr("gxbench.datasets.npz.MAX_UNPACKED_BYTES", 100)
    with pytest.raises(InputError, match="the limit is 100"):
        load(tmp_path / "g.npz")


def test_unknown_sources_say_what_is_accepted(tmp_path):
    with pytest.raises(InputError, match="syn8: no such file or folder, and not one of syn1, "):
        load("syn8")
    with pytest.raises(InputError, match=r"holds neither nodes\.csv"):
        load(tmp_path)
    (tmp_path / "g.gml").touch()
    with pytest.raises(InputError, match=r"give an \.npz file"):
        load(tmp_path / "g.gml")
