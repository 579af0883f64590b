import argparse

import numpy as np
import pytest
import torch

from gxbench.api.synhin import synhin
from gxbench.cli import generate
from gxbench.datasets.loading import load
from gxbench.datasets.npz import read_npz, write_npz
from gxbench.heterogeneous.storage import read_hetero, write_hetero
from gxbench.support.errors import InputError


def command(*words):
    parser = argparse.ArgumentParser()
    generate.add_arguments(parser)
    generate.run(parser.parse_args(map(str, words)))


def assert_same(one, other):
    assert one.metadata() == other.metadata()
    torch.testing.assert_close(one.to_dict(), other.to_dict(), rtol=0, atol=0)


@pytest.mark.parametrize("name", ["imdb", "acm", "dblp"])
def test_a_file_holds_the_graph_that_the_library_gives(tmp_path, name):
    for file in ("a.npz", "b.npz"):
        command(name, "--motifs", 12, "--in-cluster", 0.3, "--seed", 5, "--out", tmp_path / file)
    assert_same(read_hetero(tmp_path / "a.npz"), synhin(name, motifs=12, in_cluster=0.3, seed=5))
    assert (tmp_path / "a.npz").read_bytes() == (tmp_path / "b.npz").read_bytes()
    assert np.load(tmp_path / "a.npz", allow_pickle=False)["format_version"] == 1


def test_a_file_serves_as_the_reference(tmp_path):
    reference = synhin("imdb", motifs=12)
    del reference["actor"].x
    reference["actor"].num_nodes = 500
    write_hetero(reference, tmp_path / "Mine.npz")
    command(tmp_path / "Mine.npz", "--motifs", 9, "--no-multi-label", "--out", tmp_path / "new.npz")
    assert_same(read_hetero(tmp_path / "new.npz"), synhin(reference, motifs=9, multi_label=False))


def test_shapeggen_names(tmp_path):
    command("syn1", "--seed", 2, "--out", tmp_path / "syn1.npz")
    assert torch.equal(load(tmp_path / "syn1.npz").edge_index, load("syn1", seed=2).edge_index)
    with pytest.raises(InputError, match="not a heterogeneous graph"):
        read_hetero(tmp_path / "syn1.npz")


@pytest.mark.parametrize(
    ("words", "file", "message"),
    [
        (["yelp"], "g.npz", "not one of syn1, .*, dblp"),
        (["imdb", "--out-cluster", 2], "g.npz", "out_cluster: input should be less than or equal to 1"),
        (["syn1", "--motifs", 9], "g.npz", "--motifs is for SynHIN graphs"),
        (["imdb"], "g.csv", "must name an .npz file"),
    ],
)
def test_a_bad_command_writes_nothing(tmp_path, words, file, message):
    with pytest.raises(InputError, match=message):
        command(*words, "--out", tmp_path / file)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("edge.0.edge_index", [[0], [999]], "names author 999"),
        ("edge.0.truth_edges", [[0, 0, 0]], "truth_edges must be int64 rows"),
        ("node.0.y", [0], "paper.y has 1 rows for 12 nodes"),
        ("node.0.x", [[np.nan]], "finite floats"),
        ("node.7.x", [[1.0]], "only 3 node types"),
        ("node_types", ["paper"], "'author', which is not in node_types"),
        ("edge_types", ["paper"], "rows of three names"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, name, array, message):
    path = tmp_path / "graph.npz"
    write_hetero(synhin("acm", motifs=6), path)
    write_npz(read_npz(path) | {name: np.array(array)}, path)
    with pytest.raises(InputError, match=message):
        read_hetero(path)
