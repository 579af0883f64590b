import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from gxbench.report.estimates import estimate, unbounded_estimate

MISLEAD = {"threat": "mislead", "aim": "faithfulness"}
HALF = np.tile([0.0, 1.0], 20)


@pytest.mark.parametrize(("ones", "count"), [(0, 1), (1, 1), (3, 3), (0, 12), (5, 12), (199, 200)])
def test_intervals_on_zeros_and_ones_are_clopper_pearson(ones, count):
    found = estimate(pd.Series([1.0] * ones + [0.0] * (count - ones)))
    assert (found.low, found.high) == pytest.approx(tuple(binomtest(ones, count).proportion_ci()))


def test_equal_values_never_give_a_point():
    found = estimate(pd.Series([0.9, 0.9, 0.9, np.nan]))
    assert found.n == 3 and found.low < 0.3 and found.high > 0.95
    assert str(unbounded_estimate(pd.Series([2, 2, 2]))) == "2.00"


@pytest.mark.parametrize("count", [10, 40])
def test_intervals_cover_the_mean_of_a_skewed_measure(count):
    draws = np.random.default_rng(0).choice([0, 0.5, 1], (300, count), p=[0.08, 0.12, 0.8])
    assert np.mean([each.low <= 0.86 <= each.high for each in map(estimate, map(pd.Series, draws))]) >= 0.95


@pytest.mark.parametrize(
    ("given", "label", "words"),
    [
        ({}, "stable", "budget of 3"),
        ({"cosine": 0.2}, "attackable", "2.0 edits on average, the attack leaves only 20%"),
        ({"cosine": 0.2, "local_cosine": 0.5}, "fragile", "only 50%"),
        ({"cosine": 0.1, "local_cosine": 0.2, "reseeded_cosine": 0.25}, "unreproducible", "not evidence"),
        ({"cosine": 0.8}, "inconclusive", "0.8 after the attack"),
        (
            {"cosine": 0.77, "reseeded_cosine": 0.79},
            "inconclusive",
            "after reseeding and 0.8 after the attack",
        ),
        ({"cosine": 0.1, "reseeded_cosine": 0.79}, "attackable", "only 10%"),
        ({"cosine": 0.0, "ids": range(9)}, "inconclusive", "has 9"),
        ({"ids": range(16)}, "inconclusive", "About 18 usable targets"),
        ({"ids": range(17)}, "stable", ""),
        ({"status": "no edges"}, "inconclusive", "has 0"),
        ({"flips": 0}, "stable", ""),
        ({"faithfulness_clean": 0.2}, "unfaithful", "faithfulness is 0.20"),
        ({"faithfulness_clean": 0.2, "reseeded_cosine": 0.2}, "unfaithful", ""),
        ({"faithfulness_clean": 0.2, "ids": range(9)}, "inconclusive", "has 9"),
        ({"faithfulness_clean": 0.8, "faithfulness_nearest": 0.8}, "unfaithful", "0.80 of nearest"),
        ({"ignores_weights": 1.0}, "unfaithful", "random weights"),
        ({"faithfulness_attacked": 0.0}, "stable", ""),
        ({"settings": MISLEAD, "cosine": 0.0, "local_cosine": 0.0}, "stable", "1.00 after the attack"),
        ({"settings": MISLEAD, "faithfulness_attacked": 0.1}, "attackable", "from 1.00 to 0.10"),
        (
            {"settings": MISLEAD, "faithfulness_attacked": 0.1, "local_faithfulness": 0.3},
            "fragile",
            "to 0.30",
        ),
        ({"settings": MISLEAD, "faithfulness_attacked": 0.1, "reseeded_cosine": 0.5}, "unreproducible", ""),
        ({"settings": MISLEAD, "faithfulness_attacked": 0.7}, "stable", ""),
        (
            {"settings": MISLEAD | {"pass_mark": 0.9}, "faithfulness_attacked": 0.7},
            "attackable",
            "mark of 0.9",
        ),
        ({"settings": MISLEAD | {"thorough": False}}, "inconclusive", "too weak"),
        ({"settings": MISLEAD, "faithfulness_attacked": 0.5}, "inconclusive", "hardly decide"),
        ({"flips": 0, "local_flips": 0}, "inconclusive", "never put to the test"),
        ({"settings": {"budget": 0}}, "inconclusive", "budget is 0"),
        ({"settings": {"adversarial": False}}, "inconclusive", "random control"),
        ({"settings": {"thorough": False}}, "inconclusive", "too weak"),
        ({"settings": {"transferred": True}, "cosine": 0.2}, "attackable", ""),
        ({"settings": {"aim": "cosine_shared"}, "cosine": 0.0, "local_cosine": 0.0}, "stable", ""),
        ({"settings": {"aim": "cosine_shared"}, "cosine_shared": 0.3}, "attackable", "30%"),
    ],
)
def test_rule(make_report, given, label, words):
    verdict = make_report(**given).verdict
    assert verdict.label == label and words in verdict.reason
    assert any("stand-in PGExplainer" in note for note in verdict.notes) == (
        "transferred" in given.get("settings", {})
    )


@pytest.mark.parametrize("mean", [0.4, 0.6])
def test_the_number_of_targets_that_the_reason_names_does_decide(make_report, mean):
    def verdict(count):
        spread = np.resize([-0.4, 0.4], count)
        return make_report(range(count), MISLEAD, faithfulness_attacked=mean + spread).verdict

    needed = int(re.search(r"About (\d+)", verdict(30).reason).group(1))
    assert verdict(needed // 4 * 2).label == "inconclusive"
    assert verdict(needed // 2 * 2 + 6).label == ("stable" if mean > 0.5 else "attackable")


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"destroyed": HALF}, "destroyed the explanation of 20 of 40"),
        ({"decided_by_ties": HALF}, "Ties decided the top set of 20 of 40"),
        ({"delta_label": HALF}, "prediction of 20 of 40"),
        ({"ignores_weights": HALF}, "For 20 of the 40 targets tried"),
        ({"ignores_weights": 1.0, "ids": range(3)}, "same scores for a model with random weights"),
        ({"area_attacked": 1 + HALF}, "beat the searched ceiling for 20 of 40"),
        ({"status": ["ok", "constant explanation"] * 20}, "ranked nothing for 20 further"),
        ({"settings": MISLEAD | {"explainer": "refined"}}, "optimises the faithfulness that is measured"),
    ],
)
def test_notes_name_what_qualifies_the_verdict(make_report, given, words):
    assert make_report(settings=MISLEAD).verdict.notes == ()
    (note,) = make_report(**{"settings": MISLEAD} | given).verdict.notes
    assert words in note


def test_summary_leaves_unusable_targets_out_and_counts_them(make_report):
    summary = make_report(
        range(5),
        {"class_names": ["ham", "spam"]},
        status=["ok"] * 4 + ["no edges"],
        cosine=[0, 0.5, 1, 1, 0],
        flips=[3, 1, 0, 2, 0],
        label_clean=[1, 1, 0, 0, 0],
        scope_size=[8, 9, 16, 100, 0],
        decided_by_ties=[1, 0, 0, 0, np.nan],
        gea_clean=np.nan,
    ).summary
    assert summary["counts"] == {
        "targets": 5,
        "usable": 4,
        "by_status": {"no edges": 1, "ok": 4},
        "nothing_admissible": 1,
        "destroyed": 0,
        "beat_the_ceiling": 0,
        "failures": 0,
        "certificates": None,
    }
    assert (summary["means"]["cosine"]["mean"], summary["decided_by_ties"]) == (0.625, 0.25)
    assert "gea_clean" not in summary["means"]
    assert [(row["name"], row["means"]["cosine"]["mean"]) for row in summary["by_class"]] == [
        ("ham", 1),
        ("spam", 0.25),
    ]
    assert [(row["smallest"], row["largest"], row["targets"]) for row in summary["by_scope_size"]] == [
        (1, 8, 1),
        (9, 16, 2),
        (65, 128, 1),
    ]
