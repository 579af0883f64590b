import html
import json
import os
import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest

from gxbench.report import drawings as drawing

SCRIPT = "</script><script>document.title='ran'</script>"
# Runs inside the page, as a user would click through it.
VISIT = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
const firstCells = () => all("#targets td:first-child").map((cell) => cell.textContent);
const sortBy = (label) => all("#targets th button").find((each) => each.textContent === label).click();
const paths = (selector) => all(selector).map((path) => path.textContent);
const places = (panel) => all(`${panel} circle`).map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value]);
const seen = { title: document.title, scripts: document.scripts.length, worstFirst: firstCells() };
sortBy("Cosine after the attack"); seen.bestFirst = firstCells();
sortBy("Target"); seen.byName = firstCells().slice(-2);
byId("filter").value = "<script"; byId("filter").oninput(); seen.found = firstCells();
all("#targets tbody tr")[0].click();
Object.assign(seen, {
  heading: byId("drawn").textContent, before: paths("#before .top"), after: paths("#after .top"),
  added: paths("#after .added"), removed: paths("#after .removed"),
  places: [places("#before"), places("#after")],
  command: byId("command").textContent, requests: performance.getEntriesByType("resource").length,
});
document.documentElement.textContent = JSON.stringify(seen);
</script>"""


def page_of(report, folder):
    report.save(folder)
    return (folder / "report.html").read_text(encoding="utf-8")


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_the_page_sorts_draws_and_keeps_text_as_text(make_report, tmp_path):
    settings = {"explainer": SCRIPT, "class_names": ["<img src=x>"], "command": f"gxbench audit {SCRIPT}"}
    report = make_report(["n10", SCRIPT, "=1+1", "n9"], settings, cosine=[0.5, np.nan, 1, 0.25])
    page = tmp_path / "visited.html"
    page.write_text(
        page_of(report, tmp_path / "audit").replace("</body>", VISIT + "</body>"), encoding="utf-8"
    )
    command = [
        *("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
        *(
            "--disable-background-networking",
            "--disable-component-update",
            f"--user-data-dir={tmp_path / 'user'}",
        ),
        *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
        *("--dump-dom", page.as_uri()),
    ]
    dom = subprocess.run(command, capture_output=True, encoding="utf-8", check=True, timeout=120).stdout
    seen = json.loads(html.unescape(re.search(r'<html lang="en">(.*)</html>', dom)[1]))
    before, after = seen.pop("places")
    assert before == after and len(set(map(tuple, before))) == 4
    assert seen == {
        "title": f"{SCRIPT}: inconclusive · gxbench audit",
        "scripts": 3,
        "worstFirst": ["n9", "n10", "=1+1", SCRIPT],
        "bestFirst": ["=1+1", "n10", "n9", SCRIPT],
        "byName": ["n9", "n10"],
        "found": [SCRIPT],
        "heading": f"Target {SCRIPT}",
        "before": ["a – b"],
        "after": [f"{SCRIPT} – c"],
        "added": [f"{SCRIPT} – c"],
        "removed": ["a – b"],
        "command": settings["command"],
        "requests": 0,
    }


def test_the_page_shows_optional_measures_and_the_python_call(make_report, tmp_path):
    assert "Fidelity+" not in page_of(make_report([3, 17]), tmp_path)
    settings = {"sanity": {"test": "emprt", "better": "higher"}, "transferred": True}
    columns = {"fidelity_plus": 0.31, "fidelity_plus_chance": 0.12, "sanity": -1.5}
    columns |= {"gea_clean": 0.3, "gea_attacked": 0.1, "gea_chance": 0.2, "gea_ceiling": 0.4}
    page = html.unescape(page_of(make_report([3, 17], settings, **columns), tmp_path))
    for words in (
        "<td>0.31</td><td>chance 0.12</td>",
        "<td>-1.50</td>",
        "The emprt test",
        "chance 0.20, ceiling 0.40",
        "0.30 → 0.10 (0.20, 0.40)",
        "stand-in PGExplainer",
        "gxbench.audit(model, data, explainer=your_explainer, attack='gxattack', budget=3, threat='paper'",
        "targets=[3, 17])",
        "<td>bbb</td>",
    ):
        assert words in page
    assert "http:" not in page and "https:" not in page


def shown(found, row):
    span = slice(*found["start"][row : row + 2])
    return [
        (found["names"][u], found["names"][v], state)
        for u, v, state in zip(*(found[key][span] for key in ("u", "v", "state")), strict=True)
    ]


def test_large_drawings_keep_the_flips_then_the_top_set(monkeypatch):
    monkeypatch.setattr(drawing, "MAX_DRAWINGS", 2)
    star = pd.DataFrame({"u": 1, "v": np.arange(10, 1010), "top": np.arange(1000) >= 900, "graph": "clean"})
    edges = pd.concat([star.assign(target=target) for target in (7, 8, 9)])
    flips = pd.DataFrame({"target": [9], "u": [1], "v": [500], "action": ["remove"]})
    found = drawing.drawings(pd.Series([7, 8, 9, 2]), pd.Series([0.5, 0.1, 0.9, np.nan]), flips, edges)
    assert found["total"] == [1000, 1000, 1000, 0] and found["start"] == [0, 250, 250, 500, 500]
    first, *rest = shown(found, 2)
    assert first == ("1", "500", drawing.BEFORE | drawing.REMOVED)
    assert {v for _, v, state in rest if state & drawing.TOP_BEFORE} == set(map(str, range(910, 1010)))

    monkeypatch.setattr(drawing, "PAGE_EDGES", 100)
    assert drawing.drawings(pd.Series([7, 8, 9]), pd.Series([1, 0, 1]), flips, edges)["start"] == [
        0,
        50,
        50,
        100,
    ]


def test_nodes_of_two_types_with_one_id_stay_apart():
    edges = pd.DataFrame(
        {"target": 3, "u": 3, "v": [3, 4], "u_type": "movie", "v_type": "actor", "graph": "clean"}
    )
    found = drawing.drawings(
        pd.Series([3]), pd.Series([0]), edges[:0].assign(action=""), edges.assign(top=False)
    )
    assert found["names"][0] == "movie 3"
    assert shown(found, 0) == [("movie 3", "actor 3", 1), ("movie 3", "actor 4", 1)]
