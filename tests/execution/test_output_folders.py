"""Output folders lose neither another run's results nor a user's edits."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import gxbench
from gxbench.cli import main

QUICK = "syn1 --targets 3 --attack flip --threat paper --budget 1 --sanity none"
COMMANDS = {
    "audit": f"audit {QUICK} --explainer grad --out out",
    "compare": f"compare {QUICK} --explainer grad ig --out out",
    "sanity": "sanity syn1 --targets 3 --explainer grad --test mprt --out out",
}
HOLD = """
from gxbench.report.folders import locked
with locked("out"):
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(name, *more):
    main([*COMMANDS[name].split(), *more])


@pytest.mark.parametrize("name", COMMANDS)
def test_a_rerun_replaces_its_output_unless_any_file_was_edited(name):
    run(name)
    files = sorted(Path("out").iterdir())
    assert len(files) >= 3
    for file in files:
        saved = file.read_bytes()
        file.write_bytes(saved + b"a note")
        with pytest.raises(SystemExit, match=f"{file.name} may have been edited"):
            run(name)
        assert file.read_bytes() == saved + b"a note"
        file.write_bytes(saved)
    before = [file.read_bytes() for file in files]
    run(name, "--seed", "1")
    assert [file.read_bytes() for file in files] != before


def test_a_summary_that_a_script_rewrote_is_kept():
    run("audit")
    summary = Path("out/summary.json")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"note": "mine"}))
    with pytest.raises(gxbench.InputError, match=r"summary\.json may have been edited"):
        gxbench.AuditReport.load("out").save("out")


@pytest.mark.parametrize(("old", "new"), [("\n", ",note\n"), ("ok", "fine")])
def test_an_audit_without_a_seal_goes_by_its_tables(old, new):
    run("audit")
    summary, table = Path("out/summary.json"), Path("out/targets.csv")
    values, saved = json.loads(summary.read_text()), table.read_text()
    del values["file_digests"]
    summary.write_text(json.dumps(values))
    table.write_text(saved.replace(old, new))
    with pytest.raises(SystemExit, match=r"targets\.csv may have been edited"):
        run("audit")
    table.write_text(saved)
    run("audit")
    assert "file_digests" in summary.read_text()


def test_a_folder_that_another_run_is_writing_is_refused_until_that_run_dies():
    run("audit", "--out", "other")
    with subprocess.Popen(
        [sys.executable, "-c", HOLD], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        for name in COMMANDS:
            with pytest.raises(SystemExit, match="another run is writing"):
                run(name)
        with pytest.raises(gxbench.InputError, match="another run is writing"):
            gxbench.AuditReport.load("other").save("out")
        holder.kill()
    run("audit")
    assert sorted(path.name for path in Path().iterdir()) == ["other", "out"]


def test_a_command_holds_its_folder_while_it_computes(monkeypatch):
    def second_audit(*_):
        run("audit")

    monkeypatch.setattr("gxbench.cli.audit.run_audit", second_audit)
    with pytest.raises(SystemExit, match="another run is writing"):
        run("audit")
