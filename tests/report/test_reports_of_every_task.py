from dataclasses import replace

import pandas as pd
import pytest
import torch
from real_audits import AUDITS

import gxbench
from gxbench.report.rerun import given_targets, rerun_command

pytestmark = pytest.mark.usefixtures("no_searched_levels")


@pytest.mark.parametrize("kind", AUDITS)
def test_it_is_saved_loaded_and_compared(kind, tmp_path):
    report = AUDITS[kind]()
    report.save(tmp_path)
    loaded = gxbench.AuditReport.load(tmp_path)
    for name in ("targets", "flips", "edges"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(report, name), check_exact=True)
    assert str(loaded) == str(report) and loaded.summary == report.summary
    assert gxbench.compare([report, tmp_path]).differences["mean"].abs().max() == 0
    # The Python call that the page shows must be one that `audit` takes.
    call = rerun_command(loaded.settings, given_targets(loaded.targets))
    recorder = type("Recorder", (), {"Task": gxbench.Task, "audit": staticmethod(lambda *_, **given: given)})
    given = eval(call, {"gxbench": recorder, "model": None, "data": None, "torch": torch})
    assert given["task"].level == report.settings["task"]["level"] and len(given["targets"]) == len(
        report.targets
    )


def test_links_that_the_graph_holds_are_counted_and_other_links_are_not_compared():
    report = AUDITS["link"]()
    assert any("holds 6 of the 12 target links" in note for note in report.verdict.notes)
    other = replace(report, targets=report.targets.assign(source=report.targets.source + 1))
    with pytest.raises(gxbench.InputError, match="no usable target in common"):
        gxbench.compare([report, other])
