"""Arrays as other projects ship them, and graphs from `torch.save`."""

import gzip

import numpy as np
import pytest
import torch
from torch_geometric import EdgeIndex, transforms
from torch_geometric.data import Data, HeteroData, InMemoryDataset
from torch_geometric.utils import coalesce, to_undirected

from gxbench import InputError, load, synhin
from gxbench.heterogeneous.storage import write_hetero

X, ARCS, Y = np.float32([[1], [2], [3]]), [[0, 1], [1, 2]], [0, 1, 0]
SPLITS = np.array([[1, 0, 0], [0, 1, 1]], bool)


class MyData(Data):
    pass


@pytest.fixture
def stored(tmp_path):
    def save(**arrays):
        np.savez(tmp_path / "g.npz", **arrays)
        return tmp_path / "g.npz"

    return save


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(graph, **options):
        torch.save(graph, tmp_path / "g.pt")
        return load(tmp_path / "g.pt", **options)

    return save_and_load


def graph(kind=Data, **fields):
    return kind(**{"x": torch.tensor(X), "edge_index": torch.tensor(ARCS), "y": torch.tensor(Y)} | fields)


def assert_same(ours, expected):
    torch.testing.assert_close(ours.to_dict(), expected.to_dict(), rtol=0, atol=0)


def test_a_list_of_edges_is_undirected(stored):
    path = stored(node_features=X, node_labels=Y, edges=[[0, 2], [1, 2]], weights=[5, 7], train_masks=SPLITS)
    data = load(path, split=1)
    assert data.edge_index.tolist() == [[0, 1, 2, 2], [2, 2, 0, 1]] and data.edge_weight.tolist() == [
        5,
        7,
        5,
        7,
    ]
    assert (data.x.tolist(), data.y.tolist(), data.train_mask.tolist()) == (
        X.tolist(),
        Y,
        [False, True, True],
    )
    assert load(path, directed=True).edge_index.tolist() == [[0, 1], [2, 2]]


@pytest.mark.parametrize("name", ["minesweeper", "tolokers"])
def test_heterophilous_sets_equal_pygs_reading(reference_data, name):
    path = reference_data / "heterophilous" / f"{name}.npz"
    data, arrays = load(path, split=3), np.load(path)
    assert coalesce(data.edge_index).equal(to_undirected(torch.tensor(arrays["edges"]).T))
    for field, expected in {
        "x": arrays["node_features"],
        "y": arrays["node_labels"],
        "valid_mask": arrays["val_masks"][3],
    }.items():
        np.testing.assert_array_equal(data[field], expected)


def test_ogbs_labels_and_splits_lie_beside_the_graph(tmp_path):
    (tmp_path / "split/time").mkdir(parents=True)
    (tmp_path / "raw").mkdir()
    np.savez(
        tmp_path / "raw/data.npz",
        node_feat=X,
        edge_index=ARCS,
        num_nodes_list=[3],
        num_edges_list=[2],
        edge_feat=[[4], [5]],
    )
    np.savez(tmp_path / "raw/node-label.npz", node_label=[[0], [np.nan], [2]])
    for part, node in {"train": 2, "valid": 1, "test": 0}.items():
        (tmp_path / f"split/time/{part}.csv.gz").write_bytes(gzip.compress(b"%d\n" % node))
    data = load(tmp_path / "raw/data.npz")
    assert (data.y.tolist(), data.edge_index.tolist(), data.edge_attr.tolist()) == (
        [0, -1, 2],
        ARCS,
        [[4], [5]],
    )
    assert [data[f"{part}_mask"].nonzero().item() for part in ("train", "valid", "test")] == [2, 1, 0]


def test_a_file_of_many_graphs_is_refused(stored, reloaded):
    with pytest.raises(InputError, match="it holds 2 graphs"):
        load(stored(node_feat=X, edge_index=ARCS, num_nodes_list=[2, 1]))
    for several in ([graph(), graph()], InMemoryDataset.collate([graph(), graph()])):
        with pytest.raises(InputError, match="it holds several graphs"):
            reloaded(several)


def test_a_graph_without_features_is_held_to_the_limit(stored):
    assert load(stored(edge_index=ARCS, num_nodes_list=[4])).x.tolist() == [[1]] * 4
    with pytest.raises(InputError, match="the limit is 20,000,000"):
        load(stored(edge_index=[[0], [10**15]]))


@pytest.mark.parametrize(
    ("labels", "y"),
    [
        ([-1, 1, -1], Y),
        (["ham", "spam", "NA"], [0, 1, -1]),
        ([[1, 0], [0, 1], [1, 0]], Y),
        ([[1, 1], [0, 1], [0, 0]], [[1, 1], [0, 1], [0, 0]]),
    ],
)
def test_labels(stored, labels, y):
    assert load(stored(x=X, edge_index=ARCS, labels=labels)).y.tolist() == y


def test_options_name_the_arrays(stored):
    path = stored(bow=X, age=[7, 8, 9], fraud=Y, who=list("abc"), edge_index=ARCS, edge_type=[1, 0])
    data = load(path, features=["age", "bow"], label="fraud", id="who")
    assert (data.x.tolist(), data.y.tolist(), data.node_ids) == ([[7, 1], [8, 2], [9, 3]], Y, list("abc"))
    assert data.edge_type.tolist() == [1, 0]


def test_masks_of_several_splits(stored, reloaded):
    path = stored(x=X, edge_index=ARCS, train_mask=SPLITS.T, test_mask=[0, 0, 1])
    assert [load(path, split=split).train_mask.tolist() for split in (None, 1)] == SPLITS.tolist()
    with pytest.raises(InputError, match="--split is 2, but the file has splits 0 to 1"):
        load(path, split=2)
    data = reloaded(graph(train_mask=torch.tensor(SPLITS.T), stopping_mask=torch.tensor(~SPLITS.T)), split=1)
    assert data.train_mask.tolist() == SPLITS[1].tolist() and data.stopping_mask.equal(~data.train_mask)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        lambda data: [data],
        lambda data: data.to_dict(),
        lambda data: (data, None),
        lambda data: (data.to_dict(), None, Data),
        lambda data: data.clone().update({"edge_index": EdgeIndex(data.edge_index, sort_order="row")}),
        lambda data: MyData(**data.to_dict()),
        lambda data: data.clone().update(
            {"x": data.x.to_sparse(), "y": data.y.numpy(), "num_nodes": np.int64(3)}
        ),
    ],
)
def test_a_saved_graph_keeps_its_attributes(reloaded, save):
    data = graph(
        pos=torch.rand(3, 2).double(), edge_type=torch.tensor([1, 0]), times=torch.tensor([5.0, 6.0])
    )
    trusted = set(torch.serialization.get_safe_globals())
    assert_same(reloaded(save(data)), data)
    assert set(torch.serialization.get_safe_globals()) == trusted


@pytest.mark.parametrize("dtype", [torch.float64, torch.float16, torch.bfloat16, torch.int64])
def test_saved_features_keep_their_precision(reloaded, dtype):
    data = graph(x=torch.full((3, 2), 7 / 3, dtype=torch.float64).to(dtype))
    data.update({"edge_weight": data.x[0].clone(), "edge_attr": data.x[:2].clone()})
    assert_same(reloaded(data), data)
    assert "edge_weight" not in reloaded(data, edge_weight="none")


@pytest.mark.filterwarnings("ignore")  # that sparse tensors are in beta
def test_a_sparse_adjacency_becomes_arcs(reloaded):
    data = graph(edge_weight=torch.tensor([0.5, 2]))
    assert_same(reloaded(transforms.ToSparseTensor()(data)), data)


@pytest.mark.parametrize("name", ["imdb", "acm"])
def test_heterogeneous_graphs_open_whole(tmp_path, reloaded, name):
    data = synhin(name, motifs=8)
    data.edge_attrs(), data.node_attrs()  # PyG then saves its caches too
    write_hetero(data, tmp_path / "g.npz")
    for ours in (load(tmp_path / "g.npz"), reloaded(data), reloaded((data.to_dict(), None, HeteroData))):
        assert ours.metadata() == data.metadata()
        assert_same(ours, data)
    with pytest.raises(InputError, match="--directed does not apply to a heterogeneous graph"):
        load(tmp_path / "g.npz", directed=True)


def test_a_heterogeneous_graph_gets_one_split_and_features(reloaded):
    data = HeteroData(
        paper={"x": torch.tensor(X), "y": torch.tensor([-1, 1, -1]), "train_mask": torch.tensor(SPLITS.T)},
        author={"num_nodes": 2},
        author__writes__paper={"edge_index": torch.tensor(ARCS)},
    )
    ours = reloaded(data, split=1)
    assert (ours["paper"].y.tolist(), ours["paper"].train_mask.tolist()) == (Y, SPLITS[1].tolist())
    assert ours["author"].x.tolist() == [[1], [1]]
