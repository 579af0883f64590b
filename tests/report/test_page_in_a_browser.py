"""The page as a reader uses it, in one headless Chromium."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from real_audits import AUDITS

playwright = pytest.importorskip("playwright.sync_api")

SCRIPT = "</script><script>document.title='ran'</script>"
MISLEAD = {"threat": "mislead", "aim": "faithfulness"}
A4_TEXT_WIDTH = 688  # in pixels, within the page's margins
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# What sticks out of the window, is hidden behind a scroll bar, or is broken within a word.
UNREADABLE = """() => {
  const shown = [...document.querySelectorAll("main *:not(svg *, option)")].filter((each) => each.checkVisibility());
  const cut = shown.filter((each) => each.getBoundingClientRect().right > innerWidth + 1
    || (each.matches(".scroll, pre") && each.scrollWidth > each.clientWidth + 1));
  const broken = shown.filter((each) => each.matches(".name, .value, .mark, h1")).filter(({ firstChild: text }) =>
    [...text.data.matchAll(/\\w+/g)].some((word) => {
      const range = new Range();
      range.setStart(text, word.index);
      range.setEnd(text, word.index + word[0].length);
      return range.getClientRects().length > 1;
    }));
  return [...cut, ...broken].map((each) => each.outerHTML.slice(0, 80));
}"""


@pytest.fixture(scope="module")
def tab():
    with playwright.sync_playwright() as driver:
        path = shutil.which("chromium") or driver.chromium.executable_path
        if not Path(path).exists():
            pytest.skip("Chromium is not installed")
        page = driver.chromium.launch(executable_path=path, args=OFFLINE).new_page()
        page.set_default_timeout(20_000)
        yield page


@pytest.fixture
def visit(tab, tmp_path):
    """Any script error, and any request for something other than the page, fails the test."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "request": lambda request: (
            request.url.startswith(("data:", tmp_path.as_uri())) or faults.append(request)
        ),
    }

    def open_page(report, address=""):
        report.save(tmp_path / "audit")
        tab.set_viewport_size({"width": 1280, "height": 720})
        tab.emulate_media(media="null")
        tab.goto((tmp_path / "audit" / "report.html").as_uri() + address)
        return tab

    for name, listener in listeners.items():
        tab.on(name, listener)
    yield open_page
    for name, listener in listeners.items():
        tab.remove_listener(name, listener)
    assert faults == []


def texts(page, selector):
    return page.locator(selector).all_text_contents()


def listed(page):
    return texts(page, "#targets tbody a")


def in_view(page, selector):
    box = page.locator(selector).first.bounding_box()
    return box["y"] > -1 and box["y"] + box["height"] <= page.viewport_size["height"]


def labels_overlap(page, panel):
    boxes = page.locator(f"{panel} text").evaluate_all(
        "(all) => all.map((each) => each.getBoundingClientRect())"
    )
    return any(
        a["left"] < b["right"] - 2 and b["left"] < a["right"] - 2 and abs(a["top"] - b["top"]) < 9
        for place, a in enumerate(boxes)
        for b in boxes[:place]
    )


@pytest.fixture
def payments(make_report):
    """Target i has a faithfulness of i / 100 after the attack. Every fourth is fraud."""
    ids = np.arange(1, 101)
    return make_report(
        ids[::-1].tolist(),
        MISLEAD | {"class_names": ["not fraud", "fraud"]},
        label_clean=(ids[::-1] % 4 == 0).astype(int),
        status=np.where(ids[::-1] % 50 == 0, "no edges", "ok"),
        delta_label=(ids[::-1] == 7).astype(float),
        faithfulness_attacked=np.where(ids[::-1] % 50 == 0, np.nan, ids[::-1] / 100),
    )


def test_certificates_are_counted_filtered_and_shown_with_their_edits(visit, make_report):
    page = visit(
        make_report(
            [1, 2, 3],
            {"certificates": {"limit": 9, "one_seed_only": True}},
            certificate=["proved", "broken", "unknown"],
            certificate_worst=[0.9, 0.1, 0.9],
            certificate_edits=["", SCRIPT, ""],
        )
    )
    assert "1 proved, 1 broken, 1 unknown, at the mark of 0.8, for seed 0 only" in page.inner_text("#answer")
    page.select_option("[name=certificate]", "broken")
    assert listed(page) == ["2"]
    page.click("#targets tbody tr")
    assert f"the attack missed: {SCRIPT}" in page.text_content("#opened-figures")


def test_class_status_and_ranges_filter_separately(visit, payments):
    page = visit(payments)
    page.select_option("[name=class]", "fraud")
    assert page.inner_text("#position") == "1 to 10 of 25 that match, among 100"
    page.click("#ranges summary")
    page.get_by_label("Faithfulness after the attack from").fill("0.2")
    page.get_by_label("Faithfulness after the attack to").fill("0.32")
    assert listed(page) == ["20", "24", "28", "32"]
    page.click("#clear")
    page.select_option("[name=status]", "no edges")
    assert listed(page) == ["100", "50"]
    page.select_option("[name=status]", "prediction changed")
    assert listed(page) == ["7"] and texts(page, "#targets mark") == ["prediction changed"]


def test_a_lookup_puts_the_exact_id_first_and_explains_a_miss(visit, payments):
    page = visit(payments, "#descending=on")
    for typed, name in [("1", "1"), ("67 ", "67")]:
        page.fill("[name=find]", typed)
        assert listed(page)[0] == name and page.is_hidden("#not-audited")
        page.press("[name=find]", "Enter")
        assert page.inner_text("#opened-name") == f"Target {name}" and in_view(page, "#before")
    page.fill("[name=find]", "101")
    assert listed(page) == [] and "a sample" in page.inner_text("#not-audited")
    page.goto(page.url.partition("#")[0] + "#target=4711")
    playwright.expect(page.locator("#not-audited")).to_be_in_viewport()


def test_back_and_reload_keep_the_filters_and_the_target(visit, payments):
    page = visit(payments)
    page.select_option("[name=class]", "fraud")
    page.click("#next")
    for name in ("48", "52"):
        page.get_by_role("link", name=name, exact=True).click()
    for go, name in [(page.reload, "52"), (page.go_back, "48")]:
        go()
        playwright.expect(page.locator("#opened-name")).to_have_text(f"Target {name}")
        assert page.input_value("[name=class]") == "fraud" and listed(page)[:3] == ["44", "48", "52"]
        assert texts(page, ".selected a") == [name]


def test_ties_put_the_greatest_loss_first_and_headings_sort(visit, make_report):
    columns = {
        "faithfulness_attacked": [-1, -1, -1, -0.001, np.nan],
        "faithfulness_clean": [0.2, 0.9, 0.9, 1, 1],
    }
    page = visit(make_report(["n9", "n10", "n11", "n1", "n2"], MISLEAD, flips=[1, 3, 2, 1, 0], **columns))
    assert listed(page) == ["n11", "n10", "n9", "n1", "n2"]
    assert texts(page, "#targets td.sorted") == ["-1.00"] * 3 + ["0.00", "–"]
    assert texts(page, "#columns dt") == texts(page, "#targets thead th")[1:]
    page.get_by_role("button", name="Faithfulness after the attack").click()
    assert listed(page) == ["n1", "n11", "n10", "n9", "n2"]
    page.get_by_role("button", name="Target").click()
    assert listed(page) == ["n1", "n2", "n9", "n10", "n11"]


def test_the_users_text_stays_text_and_the_changes_are_drawn(visit, make_report):
    settings = {"explainer": SCRIPT, "class_names": ["<img src=x>"], "origin": {"graph": SCRIPT}}
    page = visit(make_report(["a&b=#c", SCRIPT], settings | {"command": f'gxbench audit "{SCRIPT}"'}))
    assert page.title() == f"{SCRIPT}: inconclusive · gxbench audit" and page.locator("script").count() == 2
    page.goto(page.get_by_role("link", name="a&b").evaluate("(link) => link.href"))
    playwright.expect(page.locator("#opened-name")).to_have_text("Target a&b=#c")
    page.get_by_role("link", name="script").click()
    assert texts(page, "#before .lost") == texts(page, "#after .removed") == ["a – b"]
    assert texts(page, "#after .gained") == texts(page, "#after .added") == [f"{SCRIPT} – c"]
    assert texts(page, "#top-sets tbody tr") == ["a – blost0.333–", f"{SCRIPT} – cgained–0.700"]
    before, after = (
        page.locator(f"{panel} circle").evaluate_all(
            "(all) => all.map((dot) => [dot.cx.baseVal.value, dot.cy.baseVal.value])"
        )
        for panel in ("#before", "#after")
    )
    assert before == after and len(set(map(tuple, before))) == 4


def test_a_hub_with_long_ids_is_legible(visit, make_report):
    def account(number):
        return f"https://bank.example/accounts/{number:04}/transactions"

    report, leaves = make_report([account(0)], MISLEAD), np.arange(1, 401)
    star = pd.DataFrame(
        {"target": account(0), "u": account(0), "v": map(account, leaves), "score": 1 / leaves}
    )
    report.flips = report.flips[:0]
    report.edges = pd.concat(
        [
            star.assign(top=leaves <= 12, graph="clean"),
            star.assign(top=(leaves > 4) & (leaves <= 16), graph="attacked"),
        ]
    )
    page = visit(report)
    assert [len(texts(page, each)) for each in ("#before .lost", "#after .gained", "#after .kept")] == [
        4,
        4,
        8,
    ]
    assert texts(page, "#top-sets td.text") == ["lost"] * 4 + ["gained"] * 4 + ["kept"] * 8
    labels = texts(page, "#after text")
    assert len(set(labels)) == len(labels) >= 15 and max(map(len, labels)) <= 14
    assert "…ts/0013/tran…" in labels or "…s/0013/trans…" in labels
    assert not labels_overlap(page, "#after")
    page.check("#more input")
    assert page.locator("#before .edge").count() == 250
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate(UNREADABLE) == []


def test_features_are_listed_and_not_drawn(visit, make_report):
    report = make_report([7], MISLEAD | {"over": "features"})
    entries = pd.DataFrame(
        {"target": 7, "node": [7, 7, 9001], "feature": [0, 1, 0], "score": [3.0, 2.0, 1.0]}
    )
    report.edges = pd.concat(
        [
            entries.assign(top=[True, True, False], graph="clean"),
            entries.assign(top=[True, False, True], graph="attacked"),
        ]
    )
    page = visit(report)
    assert texts(page, "#top-sets th[scope]") == ["7 (feature 1)", "9001 (feature 0)", "7 (feature 0)"]
    assert texts(page, "#top-sets td.text") == ["lost", "gained", "kept"] and page.is_hidden("#drawings")
    assert page.inner_text("#flips") == "Added: 7 – 9003. Removed: 9001 – 9002."
    assert "the features ranked first" in page.inner_text("#answer")


@pytest.mark.parametrize("kind", AUDITS)
def test_a_real_report_on_a_desk_a_phone_and_paper(visit, kind, no_searched_levels):
    report = AUDITS[kind]()
    page = visit(report)
    assert all(in_view(page, f"#answer {part}") for part in ("h1", ".mark", ".reference", "#steps"))
    assert page.evaluate(UNREADABLE) == []

    for place, key in enumerate(["Space", "Enter"], 1):
        name = listed(page)[place]
        page.locator("#targets tbody tr").nth(place).press(key)
        assert page.inner_text("#opened-name").split()[:2] == ["Target", name] and in_view(page, "#flips")
    row = report.targets[report.targets.target.astype(str) == name].iloc[0]
    edges = report.edges[(report.edges.target == row.target) & report.edges.top]
    assert len(texts(page, "#top-sets .lost, #top-sets .kept")) == (edges.graph == "clean").sum() > 0
    page.fill("[name=find]", name)
    page.reload()
    assert listed(page)[0] == name and in_view(page, "#opened-name")
    check_pictures(page, report) if kind == "molecule" else check_drawing(page, kind, row)
    page.click("#clear")
    page.select_option("[name=status]", "ok")
    assert f"of {(report.targets.status == 'ok').sum()}" in page.inner_text("#position")
    page.click("#clear")

    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate(UNREADABLE) == []
    assert texts(page, "#targets thead th:visible") == ["Target", "Faithfulness after the attack"]

    page.evaluate(
        "addEventListener('beforeprint', () => { window.printed = byId('targets').tBodies[0].rows.length })"
    )
    assert page.pdf(format="A4").startswith(b"%PDF")
    assert page.evaluate("printed") == len(report.targets) > len(listed(page))
    page.set_viewport_size({"width": A4_TEXT_WIDTH, "height": 1000})
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(UNREADABLE) == [] and texts(page, "#targets thead th:visible") == texts(
        page, "#targets thead th"
    )
    assert page.locator(":is(input, select, .controls button):visible").count() == 0
    # Browsers leave backgrounds out of a print, but not borders.
    assert page.locator(".range").first.evaluate("(bar) => getComputedStyle(bar).borderTopWidth") == "10px"


def check_drawing(page, kind, row):
    marked = {
        "node": lambda: [str(row.target)],
        "link": lambda: [str(row.source), str(row.destination)],
        "regression of graphs": list,
        "heterogeneous": lambda: [f"paper {row.target}"],
    }[kind]()
    if kind == "link":
        page.fill("[name=find]", f"({row.source}, {row.destination})")
        assert listed(page) == [str(row.target)]
    assert sorted(texts(page, "#before circle.anchor")) == sorted(marked)
    assert len(texts(page, "#before text")) > 2 and not labels_overlap(page, "#before")
    assert len(texts(page, "#after .flip")) == row.flips


def check_pictures(page, report):
    row = report.targets[report.targets.flips > 0].iloc[0]
    page.fill("[name=find]", row.smiles)
    page.press("[name=find]", "Enter")
    assert page.inner_text("#opened-name small") == row.smiles and page.is_hidden("#drawings")
    assert page.inner_text("#flips").endswith(f"The analogue is {row.smiles_attacked}")
    widths = page.locator("#pictures img").evaluate_all(
        "(all) => Promise.all(all.map((image) => image.decode().then(() => image.naturalWidth)))"
    )
    assert widths == [420, 420]
