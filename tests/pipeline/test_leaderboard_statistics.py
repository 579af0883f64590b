"""The leaderboard's intervals, ranks and sentences, on made-up rows whose answers are known."""

import numpy as np
import pandas as pd
import pytest

from stages.leaderboard import findings, tables
from stages.leaderboard.clean import agreement
from stages.leaderboard.intervals import estimate
from stages.leaderboard.results import CLEAN, LONGER, ROBUST, Results
from stages.leaderboard.settings import Leaderboard

SHAPE = 3, 40


def crossed(random, models, targets, noise):
    return sum(
        random.normal(0, spread, shape)
        for spread, shape in ((models, (3, 1)), (targets, (1, 40)), (noise, SHAPE))
    )


@pytest.mark.parametrize("tasks", [1, 10])
@pytest.mark.parametrize("spreads", [(0, 0.3, 0.2), (0.05, 0.3, 0.2), (0.15, 0.2, 0.2), (0.3, 0.05, 0.05)])
def test_intervals_cover_the_true_mean_whichever_of_models_and_targets_vary(tasks, spreads):
    random = np.random.default_rng(0)
    scales = np.linspace(1.5, 0.5, tasks)
    found = np.array(
        [
            estimate([each * crossed(random, *spreads) for each in scales])
            for _ in range(max(400, 2000 // tasks))
        ]
    )
    assert 0.93 <= np.mean((found[:, 1] < 0) & (found[:, 2] > 0)) <= 0.99


def centred(values):
    return values - values.mean()


def results(figures, model_free=(), missing=(), reduced=()):
    """`figures` gives each entry's clean and attacked mean. All share the targets' effects, which are large."""
    random, rows = np.random.default_rng(1), []
    for task in ("a", "b"):
        shared = crossed(random, 0, 0.3, 0)
        for entry, means in figures.items():
            keys = {"explainer": entry, "task": task}
            if (entry, task) in missing:
                rows.append(pd.DataFrame(keys | {"status": ["not for this"], "effort": "none"}))
                continue
            model, target = np.indices(SHAPE).reshape(2, -1)
            clean, attacked = (
                (mean + centred(shared + crossed(random, 0, 0, 0.02))).ravel() for mean in means
            )
            longer = np.where(target < 4, attacked - 0.1, np.nan)
            effort = "reduced" if entry in reduced else "default"
            measured = {CLEAN: clean, ROBUST: attacked, LONGER: longer, "model": model, "target": target}
            rows.append(pd.DataFrame(keys | measured | {"status": "ok", "effort": effort}))
    settings = Leaderboard(
        sample={"seed": 0, "models": 3, "targets": 40},
        effort={
            "budget": 3,
            "pass_mark": 0.5,
            "reduction": 16,
            "dear": 10**6,
            "convergence": {"factor": 4, "targets": 4},
        },
        tasks={name: {"source": "syn1", "model": "gcn"} for name in "ab"},
        explainers={name: {} for name in figures if not name.startswith("smoothed-")},
        model_free=list(model_free),
        published=[name for name in ("ig", "grad") if name in figures],
        smoothed=["grad"] * ("smoothed-grad" in figures),
        smoothing={},
    )
    return Results(settings, pd.concat(rows))


def test_ranks_are_paired_and_shared_and_an_upper_bound_gets_none():
    figures = {
        "low": (0.9, 0.55),
        "twin": (0.9, 0.6),
        "other": (0.9, 0.6),
        "weak": (0.3, 0.3),
        "last": (0.9, -0.5),
    }
    found = results(figures, reduced=["weak"])
    assert found.figure("low", ROBUST).high > found.figure("twin", ROBUST).mean  # unpaired, they would tie
    assert found.ranks() == found.ranks("a") == {"twin": 1, "other": 1, "low": 3, "last": 4, "weak": None}
    assert tables.robust(found, "weak").startswith("≤ 0.30")


def test_a_missing_task_is_worse_than_any_result_on_it():
    found = results({"skips": (0.9, 0.8), "runs": (0.9, 0)}, missing=[("skips", "b")])
    assert found.figure("skips", ROBUST).mean == pytest.approx((0.8 - 1) / 2, abs=0.01)
    assert list(found.ranks()) == ["runs", "skips"]
    assert tables.refusals(found, "b") == ["`skips` did not run: not for this."]


@pytest.mark.parametrize(("shift", "verdict"), [(0.1, "**raises**"), (-0.1, "**lowers**"), (0, "no clear")])
def test_the_sentence_on_smoothing_follows_the_paired_difference(shift, verdict):
    (sentence,) = findings.smoothing(results({"grad": (0.7, 0), "smoothed-grad": (0.7 + shift, shift)}))
    assert sentence.count(verdict) == 2


@pytest.mark.parametrize(("kept", "verdict"), [(0.9, "**less than half**"), (0.7, "**more than half**")])
def test_the_loss_of_refined_is_held_to_the_best_published_explainers(kept, verdict):
    (sentence,) = findings.loss_of_ours(
        results({"refined": (1, kept), "grad": (0.9, -0.5), "ig": (0.9, 0.5)})
    )
    assert verdict in sentence and "`ig`" in sentence


def test_a_model_free_rule_above_the_limit_is_named():
    after, before = findings.model_free(results({"rule": (0.4, 0.1), "ig": (0.9, 0.5)}, model_free=["rule"]))
    assert "no model-free rule is above 0.25" in after
    assert "these are above 0.25: `rule` on a (0.40)" in before


def test_convergence_compares_the_same_targets():
    assert "| −0.10 ± 0.00 |" in tables.convergence(results({"ig": (0.9, 0.6)}))


def test_agreement_counts_only_models_that_predict_the_same_class():
    def model(label, edges):
        top = pd.DataFrame({"target": 7, "edge": edges})
        return {"rows": pd.DataFrame({"target": [7], "label": label}), "top": top}

    found = agreement([model(0, [1, 2]), model(0, [2, 3]), model(1, [1, 2])])
    np.testing.assert_allclose(found[:, 0], [0.5, 0.5, np.nan])


def test_an_upper_bound_above_the_pass_mark_is_not_said_to_pass():
    found = results({"full": (0.9, 0.7), "bound": (0.9, 0.8)}, reduced=["bound"])
    assert "after the attack: `full`." in findings.headline(found)
