"""Tables as they are stored: encodings, compression, Parquet, and lists of edges from other tools."""

import bz2
import gzip
import io
import lzma
import re
import zipfile

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from gxbench import InputError, load

PATH = [[0, 1, 1, 2], [1, 2, 0, 1]]
NUMBERED = "id,label,f\n0,0,1.5\n1,1,2\n2,0,3\n"


def tables(names):
    nodes = pd.DataFrame({"id": names, "label": ["spam", "ham", None], "f": [1.5, 2, 3]})
    return {
        "nodes": nodes,
        "edges": pd.DataFrame({"source": names[:2], "target": names[1:], "weight": [0.5, 2]}),
    }


def assert_is_the_path(data, names):
    assert (data.node_ids, data.y.tolist(), data.x.tolist()) == (names, [1, 0, -1], [[1.5], [2], [3]])
    assert (data.edge_index.tolist(), data.edge_weight.tolist()) == (PATH, [0.5, 2, 0.5, 2])


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *(("cp1252", name) for name in ("zoë", "Muñoz", "Søren", "è", "€uro", "O’Neil")),  # noqa: RUF001
        *(
            (encoding, name)
            for encoding in ("utf-8", "utf-8-sig", "utf-16")
            for name in ("é", "张伟", "👨‍🎨")
        ),
        ("cp1251", "Иван Петров"),
        ("cp932", "田中さんのアカウント"),
    ],
)
def test_excels_encodings(tmp_path, encoding, name):
    for role, table in tables(["ann", name, "bob"]).items():
        table.to_csv(tmp_path / f"{role}.csv", index=False, encoding=encoding)
    assert_is_the_path(load(tmp_path), ["ann", name, "bob"])


def test_a_named_encoding(tmp_path):
    for role, table in tables(["ann", "Wałęsa", "bob"]).items():
        table.to_csv(tmp_path / f"{role}.csv", index=False, encoding="cp1250")
    assert_is_the_path(load(tmp_path, encoding="cp1250"), ["ann", "Wałęsa", "bob"])
    with pytest.raises(InputError, match="unknown encoding: latin-99"):
        load(tmp_path, encoding="latin-99")


def zipped(content):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        archive.writestr("table.csv", content)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("csv.gz", gzip.compress),
        ("TSV.GZ", gzip.compress),
        ("txt.bz2", bz2.compress),
        ("csv.xz", lzma.compress),
        ("csv.zip", zipped),
    ],
)
def test_compressed_tables(tmp_path, suffix, pack):
    folder = tmp_path / "graph [1]"
    folder.mkdir()
    for role, table in tables([5, 3, 4]).items():
        (folder / f"my_{role}.{suffix}").write_bytes(pack(table.to_csv(index=False).encode()))
    assert_is_the_path(load(folder), [5, 3, 4])
    edges = folder / f"my_edges.{suffix}"
    edges.write_bytes(edges.read_bytes()[:-9])
    with pytest.raises(InputError, match=r"my_edges.*cannot be read"):
        load(folder)


def test_limits_hold_for_what_a_file_unpacks_to(tmp_path, monkeypatch):
    (tmp_path / "edges.csv.gz").write_bytes(gzip.compress(b"0,1\n" * 1000))
    monkeypatch.setattr("gxbench.datasets.npz.MAX_UNPACKED_BYTES", 3000)
    with pytest.raises(InputError, match="the limit is 3,000"):
        load(tmp_path)
    monkeypatch.setattr("gxbench.datasets.csv_folder.MAX_ARCS", 1)
    tables([0, 1, 2])["edges"].to_parquet(tmp_path / "edges.parquet")
    for name in ("edges.csv.gz", "edges.parquet"):
        with pytest.raises(InputError, match="more than 1 rows"):
            load(tmp_path / name)


@pytest.mark.parametrize("names", [["007", "zoë", "NA"], [2**53 + 1, 0, -4], [0, 1, 2]])
@pytest.mark.parametrize("index", ["none", "ids", "nameless ids", "leftover"])
def test_parquet_files(tmp_path, names, index):
    nodes, edges = tables(names).values()
    nodes = {
        "none": nodes.astype({"label": "category"}),
        "ids": nodes.set_index("id"),
        "nameless ids": nodes.set_index("id").rename_axis(None),
        "leftover": nodes.set_axis([9, 4, 7]),
    }[index]
    nodes.to_parquet(tmp_path / "nodes.parquet")
    (tmp_path / "edges.parquet").mkdir()
    for row in range(2):
        edges[row : row + 1].to_parquet(tmp_path / "edges.parquet" / f"part-{row}.parquet", index=False)
    assert_is_the_path(load(tmp_path), names)


def test_parquet_types(tmp_path):
    columns = {
        "id": [0, 1, 2],
        "label": pd.array([1, None, 0], "Int64"),
        "embedding": [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]],
        "active": [True, False, True],
        "joined": pd.to_datetime(["2024-01-02"] * 2 + ["2024-03-04"]),
        "is_train": [True, False, True],
    }
    pd.DataFrame(columns).to_parquet(tmp_path / "nodes.parquet")
    pd.DataFrame(np.array([[0, 1], [1, 2]])).rename(columns=str).to_parquet(tmp_path / "edges.parquet")
    data = load(tmp_path)
    assert data.x.tolist() == [[1, 2, 1], [3, 4, 0], [5, 6, 1]] and data.y.tolist() == [1, -1, 0]
    assert data.edge_index.tolist() == PATH and data.train_mask.tolist() == [True, False, True]
    (tmp_path / "nodes.parquet").write_bytes(b"PAR1")
    with pytest.raises(InputError, match=r"nodes\.parquet: not a whole Parquet file"):
        load(tmp_path)


def text_of(text):
    return lambda path: path.write_text(text)


def weighted_path():
    return nx.Graph([(0, 1, {"colour": "red", "weight": 0.5}), (1, 2, {"weight": 2, "colour": "blue"})])


EDGE_LISTS = {
    "no header": (text_of("0,1\n1,2\n"), None),
    "spaces": (text_of("  0   1\n  1   2  \n"), None),
    "SNAP": (text_of("# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n"), None),
    "SNAP with times": (text_of("0 1 1082040961\n1 2 1082155839\n"), None),
    "KONECT": (text_of("% sym weighted\n% 2 3 3\n0 1 0.5 1082040961\n1 2 2 1082155839\n"), [0.5, 2]),
    "a title": (text_of("Payments,\n,\n0,1\n1,2\n"), None),
    "unknown names": (text_of("weight,payer,payee\n1,0,1\n2,1,2\n"), [1, 2]),
    "ends turned": (text_of("dst,src,amount\n1,0,7\n2,1,9\n"), None),
    "pandas' numbered columns": (lambda path: pd.DataFrame([[0, 1], [1, 2]]).to_csv(path), None),
    "savetxt": (lambda path: np.savetxt(path, [[0, 1, 0.5], [1, 2, 2]]), [0.5, 2]),
    "NetworkX": (lambda path: nx.write_edgelist(nx.path_graph(3), path), None),
    "NetworkX with data": (lambda path: nx.write_edgelist(weighted_path(), path), [0.5, 2]),
    "NetworkX with weights": (lambda path: nx.write_weighted_edgelist(weighted_path(), path), [0.5, 2]),
}


@pytest.mark.parametrize(("write", "weights"), EDGE_LISTS.values(), ids=EDGE_LISTS)
def test_lists_of_edges(tmp_path, write, weights):
    (tmp_path / "nodes.csv").write_text(NUMBERED)
    write(tmp_path / "edges.txt")
    data = load(tmp_path)
    assert data.edge_index.tolist() == PATH and "directed" not in data
    assert data.edge_weight.tolist() == weights * 2 if weights else "edge_weight" not in data


@pytest.mark.parametrize("names", [["u", "v", "w"], ["#a", "#b", "c"], ["ann lee", "bob ray", "cy"]])
def test_a_first_edge_is_not_taken_for_a_header_or_a_comment(tmp_path, names):
    (tmp_path / "nodes.csv").write_text("\n".join(["id", *names]))
    (tmp_path / "edges.csv").write_text("{0},{1}\n{1},{2}\n".format(*names))
    assert load(tmp_path).edge_index.tolist() == PATH


def test_a_list_of_edges_is_a_graph_on_its_own(tmp_path):
    path = tmp_path / "ca-Things.txt.gz"
    path.write_bytes(gzip.compress(b"# A graph\n100000\t9\n9\t10\n1e+05\t10\n"))
    data = load(path, directed=True)
    assert (data.node_ids, data.edge_index.tolist()) == ([9, 10, 100000], [[2, 0, 2], [0, 1, 1]])
    assert data.x.tolist() == [[1]] * 3 and "y" not in data
    path.write_bytes(gzip.compress(b"1 2\n2 3\n3 NA\n"))
    with pytest.raises(InputError, match="line 3: 'NA' is no whole number"):
        load(path)
    path.write_bytes(gzip.compress(b"ann bob\ncy dee\n"))
    with pytest.raises(InputError, match=r"line 1 holds ann, bob.*--ends"):
        load(path)
    assert (load(path, ends=["1", "2"]).num_nodes, load(path, ends=["ann", "bob"]).num_nodes) == (4, 2)


def test_files_that_leave_a_choice(tmp_path):
    (tmp_path / "edges.csv").write_text("0,1\n1,2\n")
    (tmp_path / "users.csv").write_text(NUMBERED)
    with pytest.raises(InputError, match=r"nodes\.csv is missing.*users\.csv"):
        load(tmp_path)
    (tmp_path / "users.csv").rename(tmp_path / "nodes.tsv")
    (tmp_path / "nodes.txt").write_text("id,f\n0,7\n1,7\n2,7\n")
    with pytest.raises(InputError, match="could each hold the nodes"):
        load(tmp_path)
    assert load(tmp_path / "nodes.txt").x.tolist() == [[7]] * 3


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    names=st.lists(
        st.from_regex(r"[a-z][a-z0-9é ,;'_.-]{1,6}[a-z]", fullmatch=True),
        min_size=2,
        max_size=30,
        unique=True,
    ),
    separator=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    header=st.booleans(),
    index=st.booleans(),
    seed=st.integers(0, 99),
)
def test_what_pandas_writes_comes_back(tmp_path, names, separator, decimal, header, index, seed):
    # Without a header, a row such as "a;b a;c 0,5" has several readings.
    assume(header or (separator + decimal != " ," and not re.search("[,;']", "".join(names))))
    random = np.random.default_rng(seed)
    x, weights = random.integers(-999, 999, (len(names), 2)) / 4, random.integers(1, 99, len(names)) / 4
    arcs = random.integers(len(names), size=(2, len(names)))
    style = {"sep": separator, "decimal": decimal}
    pd.DataFrame({"id": names, "f": x[:, 0], "g": x[:, 1]}).to_csv(
        tmp_path / "nodes.csv", index=index, **style
    )
    edges = pd.DataFrame(np.array(names)[arcs.T], columns=["source", "target"]).assign(weight=weights)
    edges.to_csv(tmp_path / "edges.csv", header=header, index=False, **style)
    data = load(tmp_path, directed=True)
    assert (data.node_ids, data.x.tolist()) == (names, x.tolist())
    assert (data.edge_index.tolist(), data.edge_weight.tolist()) == (arcs.tolist(), weights.tolist())
