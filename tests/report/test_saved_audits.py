import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import gxbench
from gxbench import InputError
from gxbench.report import abridging, audit_report
from gxbench.report.audit_report import AuditReport

AWKWARD = [
    "007",
    "=1+1",
    "'a",
    "''",
    "-5",
    "+1",
    "@x",
    " =2",
    "\t=3",
    "NA",
    "nan",
    "",
    "1e3",
    'a,"b"',
    "x\ry\nz",
    "é",
]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("ids", [AWKWARD, ["007", "7"], [-5, 0, 2**62 + 1]])
def test_round_trip(make_report, tmp_path, ids):
    report = make_report(ids, {"class_names": ["=A1", "<b>"]}, delta_gea=-0.1 / 3, gea_clean=np.nan)
    report.save(tmp_path / "new" / "audit")
    loaded = AuditReport.load(tmp_path / "new" / "audit")
    for name in ("targets", "flips", "edges"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(report, name), check_exact=True)
    assert loaded.summary == report.summary and loaded.settings == report.settings


def test_text_is_no_formula_and_numbers_stay_numbers(make_report, tmp_path):
    def cells(ids, column):
        make_report(ids, delta_gea=-0.5).save(tmp_path)
        with (tmp_path / "targets.csv").open(newline="", encoding="utf-8") as stream:
            return [row[column] for row in csv.DictReader(stream)]

    assert cells(AWKWARD[:9], "target") == ["007", *(f"'{text}" for text in AWKWARD[1:9])]
    assert cells([-5], "target") == ["-5"] and cells(["x"], "delta_gea") == ["-0.5"]


def test_an_audit_without_results_is_saved_as_strict_json(make_report, tmp_path):
    report = make_report([1], status="no edges", cosine=np.nan)
    report.flips, report.edges = report.flips[:0], report.edges[:0]
    report.save(tmp_path)
    summary = json.loads((tmp_path / "summary.json").read_text(), parse_constant=pytest.fail)
    assert summary["format_version"] == 3 and summary["verdict"]["figures"]["attack"]["mean"] is None
    assert "0 of 1 targets usable" in repr(AuditReport.load(tmp_path))


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("summary.json", '"format_version": 3', '"format_version": 4', "format version 4"),
        ("summary.json", '"aim"', '"goal"', "settings.aim: missing"),
        ("summary.json", "{", "", "not an audit's summary"),
        ("targets.csv", "007", "7", "targets.csv has changed"),
        ("edges.csv", "0.33333334", "0.333", "edges.csv has changed"),
        ("flips.csv", ",", ";", "flips.csv has changed"),
    ],
)
def test_changed_files_are_refused(make_report, tmp_path, name, old, new, message):
    make_report(["007"]).save(tmp_path)
    (tmp_path / name).write_text((tmp_path / name).read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        AuditReport.load(tmp_path)


def test_line_ends_and_a_byte_order_mark_change_nothing(make_report, tmp_path):
    make_report(["007"]).save(tmp_path)
    for path in tmp_path.iterdir():
        path.write_text(path.read_text("utf-8") + "\n", encoding="utf-8-sig")
    assert AuditReport.load(tmp_path).summary == make_report(["007"]).summary


@pytest.mark.parametrize(
    ("earlier", "name"), [(True, "notes.txt"), (False, "edges.csv"), (False, "summary.json")]
)
def test_a_folder_with_anything_of_the_users_is_refused(make_report, tmp_path, earlier, name):
    if earlier:
        make_report([1]).save(tmp_path)
    (tmp_path / name).write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=name):
        make_report([2]).save(tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moment", ["writing", "swapping"])
def test_an_interrupted_save_leaves_the_earlier_audit(make_report, tmp_path, monkeypatch, moment):
    folder, rename = tmp_path / "audit", Path.rename
    make_report([1]).save(folder)
    before = contents(folder)

    def interrupt(*arguments):
        raise KeyboardInterrupt

    if moment == "writing":
        monkeypatch.setattr(audit_report, "render_page", interrupt)
    else:
        monkeypatch.setattr(
            Path, "rename", lambda old, new: (interrupt if old.name == "new" else rename)(old, new)
        )
    with pytest.raises(KeyboardInterrupt):
        make_report([2]).save(folder)
    assert contents(folder) == before and list(tmp_path.iterdir()) == [folder]


def test_an_earlier_audit_is_replaced_through_a_link(make_report, tmp_path):
    make_report([1]).save(tmp_path / "real")
    (tmp_path / "link").symlink_to("real")
    make_report([2]).save(tmp_path / "link")
    assert AuditReport.load(tmp_path / "real").targets.target.tolist() == [2]


def test_an_audit_of_format_1_opens_whole_and_keeps_its_verdict(tmp_path):
    folder = Path(__file__).with_name("format_1")
    saved, report = json.loads((folder / "summary.json").read_text()), AuditReport.load(folder)
    report.save(tmp_path / "again")
    for each in (report, AuditReport.load(tmp_path / "again")):
        # Today's rule would call this explainer, a fixed hash, unfaithful.
        assert each.verdict.label == "stable" and "Stable. Reseeding" in str(each)
        assert each.summary["verdict"].items() >= saved["verdict"].items()
        assert each.summary["means"] == saved["means"]
        for name in ("targets", "flips", "edges"):
            assert getattr(each, name).shape == pd.read_csv(folder / f"{name}.csv").shape
    assert "saved before gxbench measured faithfulness" in (tmp_path / "again" / "report.html").read_text(
        "utf-8"
    )
    assert gxbench.compare([folder, tmp_path / "again"]).differences["mean"].abs().max() == 0


def test_an_audit_of_format_2_opens_whole_and_can_be_replaced(tmp_path):
    folder = shutil.copytree(Path(__file__).with_name("format_2"), tmp_path / "audit")
    saved, report = json.loads((folder / "summary.json").read_text()), AuditReport.load(folder)
    assert (report.summary["means"], report.verdict.label) == (saved["means"], saved["verdict"]["label"])
    assert report.edges.shape == pd.read_csv(folder / "edges.csv").shape
    report.save(folder)
    pd.testing.assert_frame_equal(AuditReport.load(folder).edges, report.edges)


def test_only_the_head_of_a_large_explanation_is_saved_and_the_page_says_so(
    make_report, tmp_path, monkeypatch
):
    monkeypatch.setattr(abridging, "HEAD", 5)
    report, leaves = make_report([0, 1]), np.arange(10, 110)
    star = pd.DataFrame({"target": 0, "u": [0, *[2] * 100], "v": [2, *leaves], "score": [0.0, *leaves]})
    report.flips = pd.DataFrame({"target": [0], "u": [2], "v": [50], "action": ["remove"]})
    report.edges = pd.concat(
        [
            star.assign(
                top=star.v.isin([109, 60]), graph="clean"
            ),  # ranking by magnitude can choose such a set
            star.assign(score=-star.v, top=star.v == 10, graph="attacked").query("v != 50"),
            report.edges.query("target == 1"),
        ],
        ignore_index=True,
    )
    report.save(tmp_path / "heads")
    heads = AuditReport.load(tmp_path / "heads")
    kept = heads.edges.groupby(["target", "graph"]).v.agg(set)
    assert (
        kept[0, "clean"]
        == {109, 60, 108, 107, 106} | {10, 2, 11, 12, 13} | {50}
        == kept[0, "attacked"] | {50}
    )
    assert heads.edges.query("target == 1").shape == report.edges.query("target == 1").shape
    assert heads.edges_left_out == len(report.edges) - len(heads.edges) == 180
    assert "leaves out 180 rows" in (tmp_path / "heads" / "report.html").read_text("utf-8")
    heads.save(tmp_path / "again")
    assert contents(tmp_path / "again")["edges.csv"] == contents(tmp_path / "heads")["edges.csv"]
    assert AuditReport.load(tmp_path / "again").edges_left_out == 180
    report.save(tmp_path / "whole", every_edge=True)
    pd.testing.assert_frame_equal(AuditReport.load(tmp_path / "whole").edges, report.edges)
