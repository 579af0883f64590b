import re
from collections import Counter

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gxbench import InputError, load

NODES = "id,label,age,score\n007,spam,31,0.5\nNA,,4,-1.25\nb c,ham,1200,1e-2\nd,-1,0,1.125\n"
EDGES = "source,target,weight\n007,NA,0.5\nNA,b c,2\nd,d,1.5\n"
NUMBERED = "id,f\n10,1\n-3,1\n9007199254740993,1\n"
NO_EDGES = "source,target\n"


@pytest.fixture
def read(tmp_path):
    def write_and_load(nodes=NODES, edges=EDGES, **options):
        for name, text in (("Nodes.CSV", nodes), ("edges.csv", edges)):
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return load(tmp_path, **options)

    return write_and_load


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


def each_line(change):
    return lambda text: "".join(f"{change(number, line)}\n" for number, line in enumerate(text.splitlines()))


SPELLINGS = {
    "clean": str,
    "semicolons and decimal commas": semicolons,
    "semicolons and decimal points": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "tabs and decimal commas": lambda text: semicolons(text).replace(";", "\t"),
    "quoted decimal commas": each_line(lambda _, line: '"' + semicolons(line).replace(";", '","') + '"'),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Windows line ends": lambda text: text.replace("\n", "\r\n"),
    "upper-case header": each_line(lambda number, line: line if number else line.upper()),
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n  \n"),
    "title": lambda text: 'Export, "May; all\n\n' + text,
    "padding": lambda text: text.replace(",", " , "),
    "trailing delimiters": lambda text: text.replace("\n", ",\n"),
    "saved twice with a row index": each_line(
        lambda number, line: f"{number},{number},{line}" if number else f",Unnamed: 0,{line}"
    ),
    "R's row names": each_line(
        lambda number, line: (f'"{number}",{line}' if number else line).replace(",", "\t")
    ),
    "NumPy's header": lambda text: "# " + text,
    "comments": lambda text: "# Exported: today\n% by us\n" + text + "# the end\n",
    "Excel's separator line": lambda text: "sep=;\n" + semicolons(text),
    "bars": lambda text: text.replace(",", "|"),
    "old Mac line ends": lambda text: text.replace("\n", "\r"),
    "Excel's Unicode text": lambda text: text.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "thousands": lambda text: text.replace("1200", '"1,200"'),
    "other names": lambda text: text.replace("id,label", "Node ID,class").replace(
        "source,target,weight", "from,to,edge_weight"
    ),
    "row index": each_line(lambda number, line: f"{number or ''},{line}"),
}


@pytest.mark.parametrize("respell", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_graph(read, respell):
    data = read(respell(NODES), respell(EDGES))
    assert data.node_ids == ["007", "NA", "b c", "d"]
    assert (data.y.tolist(), data.class_names) == ([1, -1, 0, -1], ["ham", "spam"])
    np.testing.assert_array_equal(data.x, np.float32([[31, 0.5], [4, -1.25], [1200, 0.01], [0, 1.125]]))
    assert data.edge_index.tolist() == [[0, 1, 3, 1, 2], [1, 2, 3, 0, 1]]
    assert data.edge_weight.tolist() == [0.5, 2, 1.5, 0.5, 2]
    assert "directed" not in data


@pytest.mark.parametrize("gap", ["", ",\n"])
def test_integer_ids_stay_exact(read, gap):
    data = read(NUMBERED, f"source,target\n9007199254740993,10\n{gap}-3,010\n", directed=True)
    assert data.node_ids == [10, -3, 9007199254740993]
    assert data.edge_index.tolist() == [[2, 1], [0, 0]] and data.directed is True
    assert "y" not in data and "edge_weight" not in data


def test_one_padded_id_keeps_all_ids_as_text(read):
    data = read("id,f\n7,1\n007,1\n", "source,target\n007,7\n", directed=True)
    assert data.node_ids == ["7", "007"] and data.edge_index.tolist() == [[1], [0]]


def test_composed_and_decomposed_accents_are_one_text(read):
    data = read("id,label,f\nZo\u00eb,\u00e9,1\nb,e\u0301,1\n", "source,target\nb,Zoe\u0308\n", directed=True)
    assert data.edge_index.tolist() == [[1], [0]] and data.class_names == ["\u00e9"]


def test_numeric_labels_and_mask_columns(read):
    data = read("id,label,f,train_mask\na,2.0,1,True\nb,,1,False\nc,NA,1,False\nd,0,1,True\n", NO_EDGES)
    assert data.y.tolist() == [2, -1, -1, 0] and "class_names" not in data
    assert data.train_mask.tolist() == [True, False, False, True]
    assert data.x.shape == (4, 1) and data.edge_index.shape == (2, 0)


def test_a_decimal_mark_far_down_the_file_is_found(read):
    nodes = "id\tf\n" + "".join(f"{row}\t1\n" for row in range(300)) + "300\t0,5\n"
    assert read(nodes, NO_EDGES).x[-1].item() == 0.5


@settings(
    derandomize=True, max_examples=40, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2)), max_size=12))
def test_an_undirected_pair_has_as_many_edges_as_its_commoner_direction(read, rows):
    data = read("id,f\n0,1\n1,1\n2,1\n", NO_EDGES + "".join(f"{u},{v}\n" for u, v in rows))
    arcs = list(map(tuple, data.edge_index.T.tolist()))
    assert arcs[: len(rows)] == rows
    assert Counter(arcs) == Counter(rows) | Counter((v, u) for u, v in rows)


def test_parallel_edges_keep_their_weights(read):
    data = read(NUMBERED, "source,target,weight\n10,-3,1\n10,-3,2\n-3,10,1\n")
    assert data.edge_index.tolist() == [[0, 0, 1, 1], [1, 1, 0, 0]]
    assert data.edge_weight.tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (
            NODES,
            "Title\n" + EDGES + "\n,,\n7,d,1\n",
            "edges.csv, line 8: source '7' is not an id in Nodes.CSV",
        ),
        (NUMBERED, "source,target\n10,11\n", "line 2: target '11' is not an id"),
        (NUMBERED, "source,target\n10,\n", "line 2: target is empty"),
        (NODES, EDGES + "NA,007,3\n", "line 5: reverses line 2 with another weight"),
        (NODES, EDGES + "NA,d,\n", "line 5: column 'weight' is empty"),
        (NODES, "source\n007\n", "an edge needs two columns"),
        (NODES, "007,e\nd,d\n", "line 1: column 2 'e' is not an id"),
        (NUMBERED, "4 5\n10 -3\n", "line 1: column 1 '4' is not an id"),
        (
            NODES,
            "source,target,type\nd,d,Directed\nd,d,Mixed\n",
            "line 3: type is 'Mixed', which is no direction",
        ),
        (NODES, "", "edges.csv: the file is empty"),
        ("account,fraud,f\na,1,0.5\n", NO_EDGES, "--id COLUMN, --label COLUMN and --features"),
        ("id,class,target\na,1,0\n", NO_EDGES, "could both be meant; name one with --label"),
        ("id,x,y\na,1,5\nb,1,7\nc,2,9\n", NO_EDGES, "'y' may be the label or a coordinate"),
        ("label,f\n0,0.5\n1,0.5\n1,0.5\n", "1,2\n", "rows may count from 0 or 1"),
        ("id,f\na,$12\nb,$12\nc,$7\n", NO_EDGES, "line 2: '$12' in column 'f' is not a plain number"),
        ("id,f\na,1\nb,2\nc,about 3\n", NO_EDGES, "line 4: 'about 3' in column 'f' is not a plain number"),
        ("id,f\na,red\nb,Red\n", NO_EDGES, "look like one category spelt two ways"),
        ("id,split\na,0\nb,2\n", NO_EDGES, "split must hold train, val or test, got '0'"),
        ("id,train_mask\na,0\nb,2\n", NO_EDGES, "line 3: train_mask must hold true or false"),
        (NODES + "d,ham,1,1\n", EDGES, "line 6: duplicate id 'd', first on line 5"),
        (NODES + ",ham,1,1\n", EDGES, "line 6: the id is empty"),
        (NODES + "e,ham,1,NaN\n", EDGES, "line 6: 'NaN' in column 'score' is not a plain number"),
        (NODES + "e,ham,1\n", EDGES, "line 6: column 'score' is empty"),
        (NODES + "e,ham,1e99,1\n", EDGES, "line 6: column 'age' is infinite"),
        (NODES + "e,ham,1,0,5\n", EDGES, "line 6: more values than the header has names (4)"),
        (NODES + "e,Ham,1,1\n", EDGES, "labels 'ham' and 'Ham' look like one class spelt two ways"),
        (NODES + "Total,,1235,0.385\n", EDGES, "line 6: 'Total' is a row of column sums"),
        (NODES + '"e,ham,1,1\n', EDGES, "EOF inside string"),
        ("id,f\na,0,5\n", NO_EDGES, "line 2: more values than the header has names (2)"),
        ("id;f\na;1.234\n", NO_EDGES, "'1.234' in column 'f' may be a decimal or thousands"),
        ("id\tf\na\t1,234\n", NO_EDGES, "'1,234' in column 'f' may be a decimal or thousands"),
        ("id;f\na;0,5\nb;0.5\n", NO_EDGES, "line 3: '0.5' in column 'f' does not use the decimal mark ','"),
        ("id,label,f\na,0.5,1\n", NO_EDGES, "line 2: label '0.5' is not a class"),
        ("id,f,F\na,1,1\n", NO_EDGES, "2 columns named 'f'"),
        ("id,f\n", NO_EDGES, "no rows below the header"),
        (b"id,f\n\x81,1\n", NO_EDGES, "name its --encoding"),
    ],
)
def test_each_fault_gets_one_line(read, nodes, edges, message):
    with pytest.raises(InputError, match=re.escape(message)) as refusal:
        read(nodes, edges)
    assert "\n" not in str(refusal.value)


def test_too_many_rows_are_refused_before_parsing(read, monkeypatch):
    monkeypatch.setattr("gxbench.datasets.csv_folder.MAX_NODES", 4)
    assert read().num_nodes == 4
    with pytest.raises(InputError, match="more than 4 rows, which is the limit"):
        read(NODES + "not even a row\n")


def test_either_file_stands_for_its_folder(read, tmp_path):
    read()
    assert load(tmp_path / "edges.csv").num_edges == 5
    (tmp_path / "edges.csv").unlink()
    with pytest.raises(InputError, match=r"edges\.csv is missing"):
        load(tmp_path)
