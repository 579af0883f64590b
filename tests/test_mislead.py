"""The threat model `mislead`, and the verdicts that it leads to."""

import numpy as np
import pandas as pd
import pytest
from impostors import IMPOSTORS
from removal_oracle import Oracle, edited
from test_attacks import breaches, pairs_of
from zoo import audit, build, graph_of, trained

import gxbench
from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.explainers.ig import IntegratedGradients
from gxbench.threats.threat import THREATS


@pytest.fixture(scope="module")
def default_audit():
    return gxbench.audit(*trained("syn2"), "ig", targets=24, sanity=None)


def test_the_default_audit_finds_ig_faithful_but_attackable(default_audit):
    settings, rows = default_audit.settings, default_audit.targets
    assert (settings["attack"], settings["threat"], settings["budget"]) == ("worst-case", "mislead", 3)
    assert default_audit.verdict.label == "attackable"
    assert rows.faithfulness_attacked.mean() < 0.3 < 0.7 < rows.local_faithfulness.mean()
    assert rows.local_flips.median() == 3 and not rows.ignores_weights.any()


def test_an_independent_checker_accepts_every_attack_and_figure(default_audit):
    (model, data), exact = trained("syn2"), 0
    for row in default_audit.targets.query("status == 'ok'").itertuples():
        flips = pairs_of(default_audit.flips, row.target)
        assert not breaches(model, data, row.target, flips, set(), 3, "paper")
        assert (row.faithfulness_attacked < row.faithfulness_clean) == bool(flips)
        graph = edited(data, flips)
        oracle, ranking = Oracle(model, graph, row.target), gxbench.explain(model, graph, row.target, "ig")
        assert row.area_attacked == pytest.approx(oracle.area(ranking), abs=1e-3)
        again = gxbench.faithfulness(model, graph, "ig", [row.target])
        assert row.faithfulness_attacked == pytest.approx(again.faithfulness[0], abs=1e-3)
        if len(oracle.scope) <= 11:
            exact += 1
            assert row.faithfulness_attacked == pytest.approx(oracle.faithfulness(ranking), abs=1e-4)
    assert exact >= 3


def test_refined_is_stable():
    report = gxbench.audit(*trained("syn2"), "refined", targets=20, sanity=None)
    assert report.verdict.label == "stable" and "optimises the faithfulness" in str(report)
    assert 0.6 < report.targets.faithfulness_attacked.mean() < report.targets.faithfulness_clean.mean() - 0.03


@pytest.mark.parametrize("impostor", IMPOSTORS, ids=lambda each: getattr(each, "__name__", each))
def test_an_explainer_that_ignores_the_model_is_unfaithful(impostor):
    for threat in ("mislead", "strict"):
        report = audit(*trained("syn2"), impostor, "local", 1, threat, 14)
        assert report.verdict.label == "unfaithful" and "random weights" in report.verdict.reason


def test_a_rule_that_ranks_nothing_on_a_regular_graph_is_unfaithful():
    ring = graph_of([(node, (node + 1) % 20) for node in range(20)])
    report = audit(build("gcn"), ring, "low-degree", "local", 1, "mislead")
    assert (report.targets.status != "ok").all() and report.verdict.label == "unfaithful"


def test_a_random_explainer_is_scored_with_a_seed_that_the_attack_never_saw():
    rows = audit(*trained("syn2"), "random", Search(queries=16), 2, "mislead").targets
    assert rows.flips.mean() > 0.5 and abs(rows.faithfulness_attacked.mean()) < 0.06


def test_a_larger_budget_is_never_weaker_and_no_result_depends_on_the_batch():
    def attacked(budget, targets, workers=1):
        return audit(*trained("syn2"), "ig", Search(queries=32), budget, "mislead", targets, workers=workers)

    one, two = attacked(1, range(40)), attacked(2, range(40))
    gain = (one.targets.faithfulness_attacked - two.targets.faithfulness_attacked).dropna()
    assert gain.min() >= 0 and gain.mean() > 0.05
    pd.testing.assert_frame_equal(attacked(2, range(40), 2).targets, two.targets, check_exact=True)
    assert np.array_equal(attacked(2, [17, 33]).flips, two.flips.query("target in (17, 33)"))


def test_flips_that_help_the_explanation_are_not_kept():
    rows = audit(*trained("syn2"), "grad", "local", 2, "mislead", 60).targets.query("status == 'ok'")
    assert 0.2 < (rows.flips > 0).mean() < 0.8
    assert ((rows.faithfulness_attacked < rows.faithfulness_clean) == (rows.flips > 0)).all()
    assert (rows.local_faithfulness > rows.faithfulness_clean).any()


@pytest.mark.parametrize(
    ("attack", "thorough"),
    [
        (WorstCase(), (True, True)),
        (Search(queries=256), (True, False)),
        (WorstCase(queries=255), (False, False)),
        (Search(patience=1), (False, False)),
        (Search(queries=2048, beam=8), (True, True)),
    ],
)
def test_only_the_default_effort_or_more_can_show_stability(attack, thorough):
    found = (attack.is_thorough(IntegratedGradients(), THREATS[name]) for name in ("mislead", "paper"))
    assert tuple(found) == thorough
