"""Tables of SMILES, TU datasets and the named datasets, through `gxbench.load`."""

import hashlib
import shutil
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import networkx as nx
import pandas as pd
import pytest
import torch
from torch_geometric.datasets import TUDataset
from torch_geometric.utils import from_smiles

import gxbench
from gxbench import InputError
from gxbench.datasets.molecules import published
from gxbench.models.gine import GineTraining, split, train_gine

SMILES = ["CCO", "c1ccccc1F", "[Na+].[Cl-]", "C", "C/C=C\\C#N"]
ROWS = [f"m{place},{smiles},{place % 2}" for place, smiles in enumerate(SMILES)]
TABLE = "\n".join(["name,smiles,active", *ROWS]) + "\n"
TU = {
    "A": "2, 1\n1, 2\n2, 3\n3, 2\n3, 3\n5, 6\n6, 5\n",
    "graph_indicator": "1\n1\n1\n2\n3\n3\n",
    "graph_labels": "-1\n1\n1\n",
    "node_labels": "1\n2\n1\n3\n1\n1\n",
    "node_attributes": "0.5, 1\n1.5, 2\n2.5, 3\n3.5, 4\n4.5, 5\n5.5, 6\n",
    "edge_labels": "0\n0\n1\n1\n0\n2\n2\n",
    "edge_gt": "0\n0\n1\n1\n0\n0\n0\n",
}


def written(folder, text, name="molecules.csv", encoding="utf-8"):
    (folder / name).write_text(text, encoding)
    return folder / name


def write_tu(folder, **changes):
    folder.mkdir(parents=True)
    for part, text in (TU | changes).items():
        written(folder, text, f"TOY_{part}.txt")
    return folder


def assert_equal(graphs, expected, names=("x", "edge_index", "edge_attr")):
    for graph, other in zip(graphs, expected, strict=True):
        for name in names:
            assert torch.equal(graph[name], other[name]), name


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (TABLE, "utf-8"),
        (TABLE.replace(",", ";").replace("smiles", "Canonical SMILES"), "utf-8-sig"),
        ("Screen of May\n\n" + TABLE.replace(",", "\t").replace("\n", "\r\n\r\n"), "utf-16"),
        (TABLE.replace("smiles", "mol"), "utf-8"),
        (TABLE.replace("smiles", "parent_smiles").replace(",0", ",no").replace(",1", ",yes"), "utf-8"),
    ],
)
def test_a_table_gives_pygs_graphs_with_salts_and_lone_atoms(tmp_path, text, encoding):
    graphs = gxbench.load(written(tmp_path, text, encoding=encoding), label="active")
    assert [graph.smiles for graph in graphs] == SMILES
    assert [graph.y.item() for graph in graphs] == [0, 1, 0, 1, 0]
    assert_equal(graphs, map(from_smiles, SMILES))


def test_parquet_and_smi_files_and_a_named_column(tmp_path):
    pd.read_csv(written(tmp_path, TABLE)).to_parquet(tmp_path / "m.parquet")
    listing = written(tmp_path, "".join(f"{smiles} m\n" for smiles in SMILES), "m.smi")
    unusual = written(tmp_path, TABLE.replace("smiles", "Drug"))
    for graphs in (
        gxbench.load(tmp_path / "m.parquet"),
        gxbench.load(listing),
        gxbench.load(unusual, smiles="drug"),
    ):
        assert [graph.smiles for graph in graphs] == SMILES


def test_bad_smiles_are_skipped_and_counted_with_their_lines(tmp_path):
    text = "smiles,y,split\nCCO,1.5,train\n\nC1CC,2,test\nCC O,3,test\n"
    text += ",oops,train\nCN,,test\n[Fe+7],1,test\nCC,-2,test\n"
    with pytest.warns(
        UserWarning, match=r"Skipped 4 of the 7 .* line 4 \('C1CC'\), line 5 .* line 6 .* line 8"
    ):
        graphs = gxbench.load(written(tmp_path, text))
    assert (graphs.skipped, [graph.smiles for graph in graphs]) == (4, ["CCO", "CN", "CC"])
    assert [graph.y.item() for graph in graphs] == pytest.approx([1.5, torch.nan, -2], nan_ok=True)
    assert [rows.tolist() for rows in split(graphs)] == [[0], [2]]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("smiles,y\nxx,1\n", {}, "line 2: 'xx' is no SMILES"),
        ("smiles,y\n", {}, "no rows"),
        ("smiles,y\nC,1.5\nCC,2.5\nCCC,>10\n", {}, "line 4: '>10' in column 'y' is not a plain number"),
        (TABLE, {"label": "potency"}, "'potency' is not one of name, active"),
        (TABLE, {"features": "active"}, "--features does not apply to a table of SMILES"),
        ("smiles_a,smiles_b,y\nC,CC,1\n", {}, "could both be meant; name one with --smiles"),
    ],
)
def test_bad_tables_are_refused_by_cause(tmp_path, text, options, message):
    with pytest.raises(InputError, match=message):
        gxbench.load(written(tmp_path, text), **options)


def test_graphs_whose_nodes_or_edges_have_smiles_stay_graphs(tmp_path):
    assert gxbench.load(written(tmp_path, "source,target,smiles\na,b,C\nb,c,CC\n")).num_nodes == 3
    written(tmp_path, "source,target\n1,2\n", "edges.csv")
    assert gxbench.load(written(tmp_path, "id,smiles,label\n1,C,0\n2,CC,1\n", "nodes.csv")).num_nodes == 2


def test_without_rdkit_the_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdkit", None)
    with pytest.raises(InputError, match=r"gxbench\[molecules\]"):
        gxbench.load(written(tmp_path, TABLE))
    assert len(gxbench.load(write_tu(tmp_path / "TOY"))) == 3


def test_a_tu_folder_and_its_zip_equal_pyg(tmp_path):
    raw = write_tu(tmp_path / "root/TOY/raw")
    archive = shutil.make_archive(tmp_path / "toy", "zip", tmp_path / "root")
    expected = TUDataset(str(tmp_path / "root"), "TOY", use_node_attr=True, use_edge_attr=True)
    for source in raw, raw.parent, tmp_path / "root", archive:
        graphs = gxbench.load(source)
        assert_equal(graphs, expected, ("x", "edge_index", "edge_attr", "y"))
        assert [graph.truth_edges.tolist() for graph in graphs] == [[[1, 2]], [], []]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": TU["A"].replace("5, 6", "4, 6")}, "TOY_A.txt, line 6: joins nodes of two graphs"),
        ({"A": TU["A"].replace("2, 1", "0, 1")}, "line 1: names node 0, but the nodes are 1 to 6"),
        ({"graph_indicator": "1\n1\n1\n3\n2\n2\n"}, "line 4: graph 3 is out of turn"),
        ({"A": "#REF!, 1\n" + TU["A"]}, "line 1: '#REF!' in column '1' is not a plain number"),
        ({"graph_labels": "1\n0\n"}, "has 2 rows for 3 graphs"),
        ({"node_labels": "1\n2\n1.5\n3\n1\n1\n"}, "line 3: 1.5 is not a plain whole number"),
    ],
)
def test_a_broken_tu_archive_is_refused_by_file_and_line(tmp_path, changes, message):
    archive = shutil.make_archive(tmp_path / "toy", "zip", write_tu(tmp_path / "TOY", **changes))
    with pytest.raises(InputError, match=f"toy.zip.*{message}"):
        gxbench.load(archive)


def test_tu_rows_may_end_in_a_separator(tmp_path):
    graphs = gxbench.load(write_tu(tmp_path / "a", A=TU["A"].replace("\n", ",\r\n")))
    assert_equal(graphs, gxbench.load(write_tu(tmp_path / "b")))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder behind a local server, from which every dataset is downloaded."""
    (folder := tmp_path / "served").mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name, source in published.SOURCES.items():
        url = f"http://127.0.0.1:{server.server_port}/{source.file}"
        monkeypatch.setitem(published.SOURCES, name, source._replace(url=url))
    yield folder
    server.shutdown()
    server.server_close()


def test_a_download_is_checked_cached_and_labelled_by_its_patterns(served, monkeypatch):
    name, text = "fluoride-carbonyl", "smiles,label\nFCC(=O)CF,0\nFCC,1\n"
    digest = hashlib.sha256(text.encode()).hexdigest()
    monkeypatch.setitem(published.SOURCES, name, published.SOURCES[name]._replace(sha256=digest))
    with pytest.raises(InputError, match=r"could not download .*404.* load a copy of logic7_smiles\.csv"):
        gxbench.load(name)
    written(served, text + "C,0\n", "logic7_smiles.csv")
    with pytest.raises(InputError, match="something other than the published file"):
        gxbench.load(name)
    file = written(served, text, "logic7_smiles.csv")
    downloaded, copy = gxbench.load(name), gxbench.load(file)
    file.unlink()
    for both, neither in downloaded, copy, gxbench.load(name):
        assert (both.y.item(), neither.y.item(), len(neither.truth_matches)) == (1, 0, 0)
        assert both.truth_matches.tolist() == [[0, 0, 0], [0, 1, 5], [1, 0, 2], [1, 0, 3]]


def test_an_unpinned_download_is_kept_only_if_it_can_be_read(served):
    written(served, "<html>Please sign in</html>", "Mutagenicity.zip")
    with pytest.raises(InputError, match="something other than"):
        gxbench.load("mutagenicity")
    with zipfile.ZipFile(served / "Mutagenicity.zip", "w") as archive:
        for part, text in TU.items():
            archive.writestr(f"Mutagenicity_{part}.txt", text)
    assert gxbench.load("mutagenicity").class_names == ["mutagen", "nonmutagen"]


def test_the_published_files_are_recognised_and_read(reference_data):
    folder = reference_data / "molecules"
    assert all(published.copy_of(folder / source.file) == name for name, source in published.SOURCES.items())
    graphs = gxbench.load(folder / "Mutagenicity.zip")
    assert (len(graphs), sum(len(graph.truth_edges) > 0 for graph in graphs)) == (4337, 1015)
    graphs = gxbench.load(folder / "delaney-processed.csv", label="measured log solubility in mols per litre")
    assert (len(graphs), graphs[0].y.item()) == (1128, pytest.approx(-0.77))


def test_ba_2motifs_are_trees_with_a_shuffled_motif():
    graphs = gxbench.load("ba-2motifs")
    assert len(graphs) == 1000
    for graph in graphs[:20]:
        whole, motif = nx.Graph(graph.edge_index.T.tolist()), nx.Graph(graph.truth_edges.tolist())
        assert nx.is_isomorphic(motif, nx.house_graph() if graph.y else nx.cycle_graph(5))
        assert nx.is_tree(whole.subgraph(set(range(25)) - set(motif)))
        assert (nx.cut_size(whole, motif), len(whole.edges)) == (1, 20 + len(motif.edges))
    assert torch.cat([graph.truth_edges for graph in graphs]).float().mean() == pytest.approx(12, abs=0.3)


@pytest.mark.parametrize("regression", [False, True])
def test_the_gine_learns_and_leaves_the_global_generator_alone(regression):
    chains = [(length, oxygens) for length in range(1, 11) for oxygens in range(4)]
    graphs = [from_smiles("C" * length + "C(O)" * oxygens) for length, oxygens in chains]
    for graph, (_, oxygens) in zip(graphs, chains, strict=True):
        graph.y = torch.tensor([100.0 + oxygens if regression else oxygens > 1])
    state = torch.get_rng_state()
    model, held_out, score = train_gine(graphs, training=GineTraining(steps=100, layers=1, batch_size=16))
    assert torch.equal(state, torch.get_rng_state())
    assert (len(held_out), score.metric) == (8, "RMSE" if regression else "AUROC")
    assert score.value < 0.3 if regression else score.value == 1
    lone = from_smiles("[Na+]")
    assert model(lone.x, lone.edge_index, lone.edge_attr).shape == (1, 1 if regression else 2)


def test_training_without_labels_or_on_one_class_is_refused():
    graphs = [from_smiles(smiles) for smiles in SMILES]
    with pytest.raises(InputError, match="--label"):
        train_gine(graphs)
    with pytest.raises(InputError, match="two different labels"):
        train_gine([graph.update({"y": torch.tensor([1])}) for graph in graphs])
