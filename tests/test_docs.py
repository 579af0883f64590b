"""The manual's code runs, its links lead somewhere, and the README's rows of Table 1 are the committed ones."""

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


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_audits_a_model(capsys):
    run_page("../README.md")
    assert "Attackable." in capsys.readouterr().out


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
def test_links_lead_to_files_and_their_headings(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8"))
    links = [(page.parent / (file or page.name), anchor) for file, anchor in links]
    assert [file for file, _ in links if not file.exists()] == []
    assert [(file, anchor) for file, anchor in links if anchor and anchor not in anchors(file)] == []


def test_the_readme_shows_the_committed_leaderboard():
    table = (ROOT / "metrics" / "leaderboard.md").read_text("utf-8")
    assert table.count("\n") > 2 and table in (ROOT / "README.md").read_text("utf-8")


def test_the_readme_shows_rows_of_the_committed_table():
    section = (ROOT / "README.md").read_text("utf-8").split("## The GXAttack paper")[1].split("\n## ")[0]
    shown = [line for line in section.splitlines() if line.startswith("|")]
    committed = iter((ROOT / "metrics" / "table1.md").read_text("utf-8").splitlines())
    assert len(shown) > 2
    assert [row for row in shown if row not in committed] == []  # the iterator also checks their order
