"""The statistics and verdicts of the results page, against values worked out by hand."""

import numpy as np
import pandas as pd
import pytest

from gxbench.report.tidy import TABLE1_METRICS
from stages.common import verdicts
from stages.common.markdown import select
from stages.common.statistics import cliffs_delta, estimates, welch_difference
from stages.paper import (
    case_study,
    claims,
    confidence,
    observations,
    presumptions,
    replication,
    transferability,
)
from stages.paper.counts import tidy_with_counts

T_2, T_4 = 4.302653, 2.776445  # the 97.5% points of Student's t with 2 and 4 degrees of freedom


def test_cliffs_delta_counts_ties_as_neither():
    # Of the 6 pairs, 3 are larger, 1 is smaller and 2 are tied.
    assert cliffs_delta(pd.Series([1, 2, 3, np.nan]), pd.Series([1, 2])) == pytest.approx(2 / 6)
    assert np.isnan(cliffs_delta(pd.Series([1]), pd.Series([], dtype=float)))


def test_welch_difference():
    margin = T_4 * np.sqrt(2 / 3)
    assert welch_difference(pd.Series([1, 2, 3]), pd.Series([4, 5, 6])) == pytest.approx(
        (3, 3 - margin, 3 + margin)
    )
    # All the variance is on one side, and so are the degrees of freedom.
    assert welch_difference(pd.Series([2, 2]), pd.Series([4, 5, 6]))[2] == pytest.approx(3 + T_2 / np.sqrt(3))
    assert np.isnan(welch_difference(pd.Series([1]), pd.Series([2]))[1])


def test_estimates_have_t_intervals_and_one_draw_has_none():
    table = estimates(pd.DataFrame({"key": list("aaab"), "x": [1, 2, 3, 7]}), ["key"], ["x"])
    margin = T_2 / np.sqrt(3)
    assert table.iloc[0, 2:].tolist() == pytest.approx([2, 1, 2 - margin, 2 + margin])
    assert table["mean"][1] == 7 and np.isnan(table.low[1])


def test_targets_without_a_result_are_counted_and_left_out():
    rows = pd.DataFrame(
        {"key": list("aaab"), "status": ["ok", "ok", "no edges", "no edges"], "x": [1, 3, 9, 9]}
    )
    assert tidy_with_counts(rows, ["key"], ["x"])[["key", "metric", "mean"]].to_numpy().tolist() == [
        ["a", "x", 2], ["a", "targets", 3], ["a", "without_result", 1],
        ["b", "targets", 1], ["b", "without_result", 1],
    ]  # fmt: skip


def test_confidence_groups_are_closed_below():
    assert confidence.group_of(pd.Series([0.5, 0.599, 0.6, 0.9, 1])).tolist() == [
        "G5",
        "G5",
        "G6",
        "G9",
        "G9",
    ]


def test_each_presumption_contrasts_its_own_groups():
    rows = pd.DataFrame(
        {
            "label_true": [1, 0, 0, 0],
            "prob_clean": [0.6, 0.7, 0.95, 0.99],
            "gea_clean": [0.2, 0.5, 0.1, 0.3],
            "delta_gea": [0.0, 0.1, 0.2, 0.3],
        }
    ).assign(definitions="text", dataset="syn1", seed=0, status="ok", label_clean=0)
    table = select(presumptions.table(rows), dataset="all")
    assert select(table, metric="cliffs_delta")["mean"].tolist() == pytest.approx([-1 / 3, -1 / 2, 1])
    assert select(table, metric="difference")["mean"].tolist() == pytest.approx([-0.1, -0.15, 0.2])


def test_observations_compare_datasets_that_differ_in_one_setting():
    base = {"motif": "house", "clusters": 50, "cluster_size": 10, "connection": 0.1}
    datasets = {
        "dense": base | {"connection": 0.3},
        "base": base,
        "middle": base | {"connection": 0.2},
        "other": base | {"connection": 0.4, "clusters": 10},
    }
    assert list(observations.steps(datasets, "connection")) == [("base", "middle"), ("middle", "dense")]
    assert list(observations.steps(datasets, "clusters")) == []


def test_transfer_margins_are_paired_by_target():
    values = [0.1, 0.5, 0.3, 1.0, 1.0, 1.0, 0.4, 0.6, 0.2]
    rows = pd.DataFrame(
        {"attack": np.repeat(["gxattack", "none", "flip"], 3), "target": [0, 1, 2, 0, 1, 2, 2, 1, 0]}
    ).assign(dataset="syn1", explainer="grad", gea_attacked=values, cosine=values, cosine_shared=values)
    margins = transferability.margins(rows)
    lines = select(margins, metric="cosine")[["mean", "std"]].to_numpy()
    np.testing.assert_allclose(lines, [[-0.7, 0.2], [-0.1, 0]], atol=1e-12)
    assert claims.of_transferability(margins, "cosine") == "**holds**"


def test_verdicts_follow_the_whole_interval():
    intervals = pd.DataFrame({"low": [0.1, -0.1, -0.3, 0, np.nan], "high": [0.2, 0.2, -0.1, 0, np.nan]})
    cases = verdicts.within(intervals, verdicts.POSITIVE)
    assert cases.tolist() == ["holds", "undecided", "does not hold", "does not hold", "undecided"]
    assert [verdicts.every(cases[:stop]) for stop in (1, 2, 3)] == cases[:3].tolist()
    assert verdicts.overall(cases) == "**holds in part** (holds: 1, undecided: 2, does not hold: 2)"
    assert verdicts.overall(cases[1:]).startswith("**not supported**")
    assert verdicts.overall(cases[:0]) == "not tested"


def test_as_published_uses_the_neighbourhood_gea_and_knows_its_misses():
    rows = pd.DataFrame({"dataset": ["syn1", "syn2", "mine"]}).assign(**dict.fromkeys(TABLE1_METRICS, 0.0))
    rows = rows.assign(attack="gxattack", status="ok", flips=4.8, delta_prob=0.12)
    rows = rows.assign(neighbourhood_gea_clean=0.7, neighbourhood_gea_attacked=0.45)
    gaps = replication.gaps(replication.table(replication.with_neighbourhood_gea(rows)))
    assert gaps.delta_gea["syn1"] == pytest.approx(0.25 - 0.181)
    assert {name: replication.misses(gap) for name, gap in gaps.iterrows()} == {
        "syn1": [],
        "syn2": ["gea_attacked"],
    }


def test_the_excess_loss_splits_into_more_flips_and_more_per_flip():
    ours, paper = pd.Series({"flips": 6, "delta_gea": 0.3}), pd.Series({"flips": 5, "delta_gea": 0.2})
    assert replication.excess_loss(ours, paper) == pytest.approx((0.04, 0.06))


def test_the_case_study_takes_the_median_of_the_attacked_targets():
    rows = pd.DataFrame({"target": range(5), "flips": [0, 0, 2, 2, 2], "delta_gea": [0, 0, 0.9, 0.5, 0.1]})
    assert case_study.typical_target(rows.assign(cosine=0.5)) == 3
