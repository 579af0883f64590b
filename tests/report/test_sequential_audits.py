from dataclasses import replace

import numpy as np
import pytest
from real_audits import sharpened
from torch_geometric.nn import GCN

import gxbench
from gxbench.explainers.refined import Refined
from gxbench.report.estimates import confidence_of, estimate
from gxbench.report.sequential import DEFAULT_CAP, look_sizes, until_decided
from gxbench.support.seeds import seeded_globals

MISLEAD = {"threat": "mislead", "aim": "faithfulness"}
# Per-target faithfulness whose true mean is the pass mark of 0.5: (values, their probabilities).
AT_THE_MARK = {
    "two extremes": ([-1, 1], [0.25, 0.75]),
    "even": (np.linspace(0, 1, 11), None),
    "rare disasters": ([-1, 0.5 + 1.5 * 0.03 / 0.97], [0.03, 0.97]),
}


@pytest.fixture
def run(make_report):
    def sequential(available=DEFAULT_CAP, cap=DEFAULT_CAP, settings=MISLEAD, **columns):
        whole, calls = make_report(range(available), settings, **columns), []

        def audit(targets, first_look):
            calls.append((len(targets), first_look))
            return replace(whole, targets=whole.targets.iloc[targets], settings=dict(whole.settings))

        return until_decided(lambda size: list(range(min(size, available))), audit, cap), calls

    return sequential


def test_looks_double_up_to_the_cap():
    assert [look_sizes(cap) for cap in (5, 32, 33, 200)] == [[5], [32], [32, 33], [32, 64, 128, 200]]


@pytest.mark.parametrize(
    ("given", "label", "sizes"),
    [
        ({}, "stable", [32]),
        ({"faithfulness_clean": 0.0}, "unfaithful", [32]),
        ({"faithfulness_attacked": 0.58}, "stable", [32, 32, 64]),
        ({"faithfulness_attacked": 0.5}, "inconclusive", [32, 32, 64, 128, 256]),
        ({"faithfulness_attacked": 0.5, "available": 40}, "inconclusive", [32, 8]),
        ({"settings": MISLEAD | {"thorough": False}}, "inconclusive", [32]),
        ({"status": ["no edges"] * 30 + ["ok"] * 482}, "stable", [32, 32]),
        # The baseline leads by luck at the first look.
        ({"faithfulness_clean": 0.9, "faithfulness_nearest": [0.91] * 32 + [0] * 480}, "stable", [32, 32]),
    ],
)
def test_it_stops_once_more_targets_could_decide_nothing(run, given, label, sizes):
    report, calls = run(**given)
    assert report.verdict.label == label and calls == [(size, not look) for look, size in enumerate(sizes)]
    assert report.targets.target.tolist() == list(range(sum(sizes)))


def test_the_verdict_and_the_summary_use_the_widened_intervals(run):
    report, _ = run()
    assert report.settings["sequential"] == {"cap": 512, "looks": 5}
    widened = pytest.approx(2 * 0.005 ** (1 / 32) - 1, abs=1e-6)  # Clopper-Pearson on 32 ones, from -1 to 1
    assert (
        report.verdict.figures["attack"].low
        == widened
        == report.summary["means"]["faithfulness_clean"]["low"]
    )


@pytest.mark.parametrize("law", AT_THE_MARK)
def test_at_the_pass_mark_a_false_stable_comes_at_most_5_percent_of_the_time(run, law):
    (values, chances), sizes = AT_THE_MARK[law], look_sizes(DEFAULT_CAP)
    draws = np.random.default_rng(0).choice(values, (1000, DEFAULT_CAP), p=chances)

    def passes_at_some_look(confidence):
        """Every run that ends as stable is among these."""
        return np.array(
            [any(estimate(row[:n], -1, 1, confidence).low >= 0.5 for n in sizes) for row in draws]
        )

    passing = passes_at_some_look(confidence_of({"sequential": {"looks": len(sizes)}}))
    assert passing.mean() <= 0.05
    # The whole procedure is too slow for every draw, but it must agree on both kinds.
    for row in (passing.argmax(), passing.argmin()):
        assert (run(faithfulness_attacked=draws[row])[0].verdict.label == "stable") == passing[row]
    if law == "two extremes":
        assert passes_at_some_look(0.95).mean() > 0.05, "without the widening, the same rule must fail"


def test_audit_takes_auto_and_measures_refined(monkeypatch, no_searched_levels):
    monkeypatch.setattr("gxbench.report.sequential.FIRST_LOOK", 12)
    monkeypatch.setattr("gxbench.auditing.controls.ALTERNATIVE", Refined())  # the fixture has a quicker one
    data = gxbench.load("syn1")
    with seeded_globals(0):
        model = sharpened(GCN(data.num_features, 8, 2, 2))
    report = gxbench.audit(model, data, "fixed-hash", "flip", 1, targets="auto", sanity=None)
    assert report.settings["sequential"] == {"cap": 60, "looks": 4} and len(report.targets) == 12
    assert report.verdict.label == "unfaithful" and "The built-in explainer refined" in str(report)
    assert report.targets.faithfulness_refined.mean() > report.targets.faithfulness_clean.mean() + 0.3
