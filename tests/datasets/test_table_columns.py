"""What each column of a table is read as."""

import pytest

from gxbench import InputError, load
from gxbench.datasets.loading import read
from gxbench.datasets.reading import Options


@pytest.fixture
def folder(tmp_path):
    def write(edges="source,target\n0,1\n1,2\n", **columns):
        rows = zip(*([name, *cells] for name, cells in columns.items()), strict=True)
        (tmp_path / "nodes.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
        (tmp_path / "edges.csv").write_text(edges)
        return tmp_path

    return write


@pytest.mark.parametrize(
    "id_name", ["id", "node_id", "NodeID", "node", "vertex", "name", "paper_id", "", "index"]
)
@pytest.mark.parametrize("label_name", ["label", "Class", "y", "target"])
def test_usual_names(folder, id_name, label_name):
    data = load(folder(**{id_name: [2, 0, 1], "f": [7, 8, 9], label_name: [0, 1, 0]}), directed=True)
    assert (data.node_ids, data.y.tolist(), data.x.tolist()) == ([2, 0, 1], [0, 1, 0], [[7], [8], [9]])
    assert data.edge_index.tolist() == [[1, 2], [2, 0]]


@pytest.mark.parametrize("id_name", ["id", "paper_id"])
def test_a_value_that_is_a_usual_name_makes_no_header(folder, id_name):
    data = load(
        folder(**{"": range(3), id_name: range(3), "language": ["name", "en", "name"], "paid": "YNY"})
    )
    assert data.x.tolist() == [[0, 1, 0, 1], [1, 0, 1, 0], [0, 1, 0, 1]]


def test_a_quoted_text_may_hold_what_looks_like_comments(folder):
    data = load(folder(id=range(3), description=['"a\n# b"', '"c\n"', '"d"'], f=[7, 8, 9]))
    assert data.x.tolist() == [[7], [8], [9]]


def test_rows_are_numbered_if_no_column_could_be_an_id(folder):
    assert load(folder(label=[0, 1, 0], f=[0.5, 1, 2])).node_ids == [0, 1, 2]


def test_a_row_index_does_not_pass_for_ids_that_have_another_name(folder):
    path = folder(**{"": range(12), "account": range(11, -1, -1), "label": [0, 1] * 6})
    with pytest.raises(InputError, match="--id COLUMN"):
        load(path)
    assert load(path, id="account").node_ids == list(range(11, -1, -1))


@pytest.mark.parametrize(
    ("labels", "y", "names"),
    [
        ([-1, 1, -1], [0, 1, 0], ["-1", "1"]),
        (["-1.0", "+1", ""], [0, 1, -1], ["-1", "1"]),
        ([-1, 0, 1], [-1, 0, 1], None),
        ([1, 2, "unknown"], [1, 2, -1], None),
        *(
            (["spam", missing, "ham"], [1, -1, 0], ["ham", "spam"])
            for missing in ("NA", "#N/A", "nan", "NULL", "None", "?")
        ),
        (["None", "Mild", "Severe"], [1, 0, 2], ["Mild", "None", "Severe"]),
        (["TRUE", "FALSE", "NA"], [1, 0, -1], ["FALSE", "TRUE"]),
    ],
)
def test_labels(folder, labels, y, names):
    data = load(folder(id=range(3), label=labels))
    assert (data.y.tolist(), data.get("class_names"), data.x.tolist()) == (y, names, [[1]] * 3)


def test_names_and_coordinates_are_no_labels(folder):
    names = [f"Person {letter}" for letter in "abcdefghijkl"]
    data = load(folder(Id=range(12), Label=names, timeset=[""] * 12, x=[0.5] * 12, y=[1.5] * 12))
    assert "y" not in data and data.x.tolist() == [[0.5, 1.5]] * 12
    data = load(folder(**{"Id": range(3), "Label": names[:3], "class": [0, 1, 0]}))
    assert data.y.tolist() == [0, 1, 0] and data.x.tolist() == [[1]] * 3


@pytest.mark.parametrize(
    "splits",
    [
        {"train": [1, 0, 0], "val": [0, 1, 0], "test": [0, 0, 1]},
        {"Train Mask": ["TRUE", "", ""], "is_validation": ["no", "yes", "no"], "test_set": [0.0, 0.0, 1.0]},
        {"split": ["train", "valid", "test"]},
        {"usage": ["Training", "dev", "Test"]},
    ],
)
def test_splits_are_no_features(folder, splits):
    data = load(folder(id=range(3), f=[7, 8, 9], **splits))
    assert data.x.tolist() == [[7], [8], [9]]
    assert [data[f"{part}_mask"].nonzero().item() for part in ("train", "valid", "test")] == [0, 1, 2]


def test_one_of_several_splits(folder):
    path = folder(id=range(3), train_0=[1, 0, 0], train_1=[0, 1, 0], test=[0, 0, 1])
    assert [load(path, split=split).train_mask.nonzero().item() for split in (None, 0, 1)] == [0, 0, 1]
    with pytest.raises(InputError, match="--split is 2, but the file has splits 0 to 1"):
        load(path, split=2)


def test_a_score_or_a_flag_is_no_split(folder):
    data = load(folder(id=range(3), test=[71, 80, 1], valid=[1, 0, 1]))
    assert data.x.tolist() == [[71, 1], [80, 0], [1, 1]] and "test_mask" not in data


def test_categories_are_one_hot_in_the_files_order(folder):
    path = folder(
        id=range(3), colour=["red", "", "blue"], f=[7, 8, 9], age=["18-25", "26-35", "18-25"], remarks="abc"
    )
    assert load(path).x.tolist() == [[0, 1, 7, 1, 0], [0, 0, 8, 0, 1], [1, 0, 9, 1, 0]]


def test_too_many_categories_are_refused(folder, monkeypatch):
    monkeypatch.setattr("gxbench.datasets.features.MAX_CATEGORIES", 2)
    with pytest.raises(InputError, match="'c' has 3 categories, and the limit is 2"):
        load(folder(id=range(3), c="abc"))


def test_options_name_the_columns(folder):
    edges = "amount,payee,payer,weight\n5,b,a,1\n"
    path = folder(edges, account="abc", fraud=[0, 1, 0], branch=[10, 9, 10], f=[7, 8, 9], g=[1, "", 3])
    options = {"id": "account", "label": "Fraud", "features": ["f", "branch"], "categorical": "branch"}
    data = load(path, **options, ends=["payer", "payee"], edge_weight="amount", directed=True)
    assert (data.x.tolist(), data.y.tolist()) == ([[7, 0, 1], [8, 1, 0], [9, 0, 1]], [0, 1, 0])
    assert (data.edge_index.tolist(), data.edge_weight.tolist()) == ([[0], [1]], [5])
    assert "edge_weight" not in load(path, **options, ends=["payer", "payee"], edge_weight="none")
    with pytest.raises(InputError, match="--label: 'spam' is not one of account, fraud"):
        load(path, label="spam")
    with pytest.raises(InputError, match="both the label and a feature"):
        load(path, id="account", label="f", features="f")
    with pytest.raises(InputError, match="--label does not apply to the built-in graph"):
        load("syn1", label="y")


@pytest.mark.parametrize(
    ("kinds", "arcs"),
    [
        (["Directed", "Directed"], [[0, 1], [1, 2]]),
        (["Directed", "Undirected"], [[0, 1, 2], [1, 2, 1]]),
        (["Undirected", "Undirected"], [[0, 1, 1, 2], [1, 2, 0, 1]]),
        (["cites", "likes"], [[0, 1, 1, 2], [1, 2, 0, 1]]),
    ],
)
def test_gephis_directions(folder, kinds, arcs):
    data = load(folder("Source,Target,Type,Id,Weight\n0,1,{},0,1\n1,2,{},1,2\n".format(*kinds), Id=range(3)))
    assert data.edge_index.tolist() == arcs and data.get("directed", False) == ("Directed" in kinds)
    assert data.edge_weight.tolist() == [min(arc) + 1 for arc in zip(*arcs, strict=True)]


def test_the_notes_name_every_column(folder):
    columns = {"Unnamed: 0": range(3), "node": range(3), "class": [0, 1, "NA"], "f": [1, 2, 3], "c": "aab"}
    path = folder("from,to,w,when\n0,1,2,May\n", **columns, train=[1, 1, 0])
    assert read(path, Options()).notes == [
        "Read nodes.csv: id = node; label = class (2 classes, 1 unlabelled); "
        "features = f, c (one-hot, 2 columns); splits = train; ignored = Unnamed: 0.",
        "Read edges.csv: undirected edges = from -> to; weight = w; ignored = when.",
    ]
