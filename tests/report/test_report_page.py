import html
import re

import numpy as np
import pandas as pd
import pytest

from gxbench.report import drawings as drawing
from gxbench.report.molecule_pictures import molecule_pictures
from gxbench.report.rerun import rerun_command


def page_of(report, folder):
    report.save(folder)
    return (folder / "report.html").read_text(encoding="utf-8")


def words_of(report, folder):
    page = re.sub(r"<(style|script).*?</\1>", "", page_of(report, folder), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", page)).split())


def test_the_page_shows_optional_measures_and_the_python_call(make_report, tmp_path):
    assert "Fidelity+" not in page_of(make_report([3, 17]), tmp_path)
    settings = {"sanity": {"test": "emprt", "better": "higher"}, "transferred": True}
    columns = {
        "fidelity_plus": 0.31,
        "fidelity_plus_chance": -0.0001,
        "sanity": [-1.5, np.nan],
        "flips": [0, 2],
    }
    columns |= {"gea_clean": 0.3, "gea_attacked": 0.1, "gea_chance": 0.2, "gea_ceiling": 0.4}
    report = make_report([3, 17], settings, robust_fidelity_clean=0.00321, **columns)
    page = words_of(report, tmp_path)
    for words in (
        "Fidelity+ 0.310 2 chance 0.000",
        "Robust Fidelity before the attack 0.0032 2",
        "Sanity score -1.50 1 The emprt test",
        "chance 0.20, ceiling 0.40",
        "stand-in PGExplainer",
        "For 1 of the usable targets, no edit that the attack tried helped it",
        "gxbench.audit(model, data, explainer=your_explainer, attack='gxattack', budget=3, threat='paper'",
        "targets=[3, 17])",
        "Task output: logits; threshold: 0.5",
        "SHA-256 of the weights bbb",
    ):
        assert words in page
    assert "-0.00" not in page and not re.search("https?:", page_of(report, tmp_path))


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("audit g --output logits", "audit g --output logits --out=gxbench-audit-again"),
        ("audit g --out 'my audit/' --ids -5", "audit g --ids -5 '--out=my audit-again'"),
        ("audit --out=a -- -g", "audit --out=a-again -- -g"),
        ("compare g --save-audits k", "compare g --out=gxbench-comparison-again --save-audits=k-again"),
    ],
)
def test_the_rerun_command_writes_to_other_folders(typed, shown):
    assert rerun_command({"command": f"gxbench {typed}"}, []) == f"gxbench {shown}"


def shown(found, row):
    span = slice(*found["start"][row : row + 2])
    return [
        (found["names"][u], found["names"][v], state)
        for u, v, state in zip(*(found[key][span] for key in ("u", "v", "state")), strict=True)
    ]


def test_large_drawings_keep_the_flips_the_top_set_and_the_way_to_them(monkeypatch):
    monkeypatch.setattr(drawing, "MAX_DRAWINGS", 2)
    star = pd.DataFrame({"u": 1, "v": np.arange(10, 1010), "top": np.arange(1000) >= 900, "graph": "clean"})
    star.loc[0, ["u", "v"]] = 9, 1
    edges = pd.concat([star.assign(target=target, score=star.v) for target in (7, 8, 9)])
    targets = pd.DataFrame({"target": [7, 8, 9, 2]})
    flips = pd.DataFrame({"target": [9], "u": [1], "v": [500], "action": ["remove"]})
    found = drawing.drawings(targets, np.array([1, 2, 0, 3]), flips, edges, {})
    assert found["total"] == [1000, 1000, 1000, 0] and found["start"] == [0, 250, 250, 500, 500]
    first, *rest = shown(found, 2)
    assert first == ("1", "500", drawing.BEFORE | drawing.REMOVED) and rest[100] == (
        "9",
        "1",
        drawing.BEFORE | drawing.ON_PATH,
    )
    assert {v for _, v, state in rest if state & drawing.TOP_BEFORE} == set(map(str, range(910, 1010)))

    monkeypatch.setattr(drawing, "PAGE_EDGES", 100)
    assert drawing.drawings(targets, np.array([0, 2, 1, 3]), flips, edges, {})["start"] == [
        0,
        50,
        50,
        100,
        100,
    ]


def test_nodes_of_two_types_with_one_id_stay_apart():
    edges = pd.DataFrame(
        {"target": 3, "u": 3, "v": [3, 4], "u_type": "movie", "v_type": "actor", "graph": "clean"}
    )
    flips, edges = edges[:0].assign(action=""), edges.assign(top=False, score=0.0)
    found = drawing.drawings(pd.DataFrame({"target": [3]}), np.zeros(1), flips, edges, {})
    assert [found["names"][node] for node in found["anchors"][0]] == ["movie 3"]
    assert shown(found, 0) == [("movie 3", "actor 3", 1), ("movie 3", "actor 4", 1)]


def test_a_molecules_bonds_are_coloured_by_score_and_its_edit_is_marked():
    pytest.importorskip("rdkit")
    # The oxygen, atom 2, is exchanged for a fluorine, which is atom 3 and written first.
    targets = pd.DataFrame(
        [{"target": 5, "smiles": "CCO", "smiles_attacked": "FCC", "atoms_attacked": "[3, 1, 0]"}]
    )
    edges = pd.DataFrame({"target": 5, "u": [0, 1, 0, 1], "v": [1, 2, 1, 3], "score": [2, -1, 0, -2]})
    edges["graph"] = ["clean", "clean", "attacked", "attacked"]
    before, after = molecule_pictures(targets, np.zeros(1), edges)[0]

    def colours(picture, part):
        return re.findall(rf"class='{part}[ '][^>]*?fill:#(\w{{6}})", picture)

    assert (colours(before, "bond-0"), colours(before, "bond-1")) == (["3399E5"], ["F8BF99"])
    assert (colours(after, "bond-0"), colours(after, "bond-1")) == (["F27F33"], ["FFFFFF"])
    assert "B2B2B2" in colours(before, "atom-2") and "70DBAD" in colours(after, "atom-0")
    assert "70DBAD" not in before and "B2B2B2" not in after
