"""The manual's code runs, its links lead somewhere, and the README shows the committed Table 1."""

import re
from pathlib import Path

import pytest

from gxbench.support.seeds import seeded_globals

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]


def run_page(name):
    names = {"__name__": "manual"}
    with seeded_globals(0):
        for block in re.findall(r"```python\n(.*?)```", (ROOT / "docs" / name).read_text("utf-8"), re.DOTALL):
            exec(block, names)
    return names


def test_the_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("tutorial.md")
    assert (tmp_path / "audit" / "report.html").exists()
    assert names["worst"].faithfulness_attacked < 0
    assert names["report"].targets.sanity.between(-1, 1).all()
    assert set(names["mine"].flips.action) == {"add"}


def test_the_link_tutorial_runs():
    names = run_page("link-tutorial.md")
    rows = names["report"].targets
    assert rows[["source", "destination"]].to_numpy().tolist() == names["links"][:3]
    assert names["report"].settings["links_in_graph"] == 0
    assert rows.faithfulness_attacked.mean() < rows.faithfulness_clean.mean()


def test_the_example_of_faithfulness_runs():
    assert (run_page("faithfulness.md")["rows"].faithfulness > 0.5).all()


def test_the_example_explainer_and_attack_work():
    rows = run_page("extending.md")["report"].targets
    cut = rows[rows.flips > 0]
    assert len(cut) > 3
    assert (cut.cosine < 1).all()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_the_readme_shows_the_committed_table():
    readme = (ROOT / "README.md").read_text("utf-8")
    assert (ROOT / "metrics" / "table1.md").read_text("utf-8") in readme
