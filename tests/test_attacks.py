"""Every attack, held to the threat models by a checker that is written from their definitions."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from zoo import apply_flips, audit, bench_of, fresh_output, trained

from gxbench.attacks.common.base import Attack
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.search import Search
from gxbench.auditing.methods import as_attack
from gxbench.auditing.rows import flips_from_rows
from gxbench.core.ragged import Ragged
from gxbench.execution.executor import Executor
from gxbench.explainers.grad import Grad
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.graph.graph import Variants
from gxbench.metrics.cosine import COSINES
from gxbench.support.registry import method_names
from gxbench.threats.threat import THREATS

pytestmark = pytest.mark.usefixtures("no_searched_levels")
UNCHECKED = {"flip", "rewire"}
BRIEF = {
    "gxattack": {"steps": 10},
    "loss": {"epochs": 3},
    "deduction": {"epochs": 3},
    "search": {"queries": 256},
}
BRIEF["worst-case"] = BRIEF["search"]  # the fewest queries at which the search makes every kind of move


def brief(name):
    """With less effort, for what must hold however strong the attack is."""
    return as_attack(name).model_copy(update=BRIEF.get(name))


def scope_of(data, flips, target):
    graph = nx.Graph(apply_flips(data, flips)[0].T.tolist())
    graph.add_node(target)
    return {tuple(sorted(edge)) for edge in nx.ego_graph(graph, target, 2).edges}


def breaches(model, data, target, flips, top, budget, threat):
    before, after = (fresh_output(model, data, each)[target].softmax(0) for each in ([], flips))
    label, scope = before.argmax(), scope_of(data, flips, target)
    rules = {
        "budget": len(flips) <= budget,
        "simple": len({frozenset(pair) for pair in flips}) == len(flips) and all(u != v for u, v in flips),
        "label": after.argmax() == label,
        "scope": len(scope) >= math.ceil(len(scope_of(data, [], target)) / 4),
    }
    if threat == "strict":
        truth = {(u, v) for owner, u, v in data.truth_edges.tolist() if owner == target}
        rules["target"] = all(target not in pair for pair in flips)
        rules["reasons"] = top | truth <= scope
        rules["probability"] = abs(after[label] - before[label]) <= 0.05 + 1e-6
    return [rule for rule, kept in rules.items() if not kept]


def pairs_of(table, target):
    return list(table[table.target == target][["u", "v"]].itertuples(index=False, name=None))


@pytest.mark.parametrize("threat", ["paper", "strict"])
@pytest.mark.parametrize("name", method_names("attack"))
def test_reports_hold_on_the_edited_graph_with_the_plain_model(name, threat):
    model, data = trained("syn1")
    targets = range(0, 60, 4 if name in ("search", "worst-case") else 2)
    report = audit(model, data, PGExplainer(epochs=1), brief(name), budget=3, threat=threat, targets=targets)
    assert report.targets.flips.mean() > 0.5
    top_sets = report.edges[report.edges.top & (report.edges.graph == "clean")]
    for row in report.targets.itertuples():
        flips = pairs_of(report.flips, row.target)
        probabilities = fresh_output(model, data, flips)[row.target].softmax(0)
        assert (len(flips), int(probabilities.argmax())) == (row.flips, row.label_attacked)
        assert row.prob_attacked == pytest.approx(float(probabilities[row.label_clean]), abs=1e-5)
        if name not in UNCHECKED:
            assert not breaches(
                model, data, row.target, flips, set(pairs_of(top_sets, row.target)), 3, threat
            )
    present = set(map(tuple, data.edge_index.T.tolist()))
    assert all(
        (flip.action == "remove") == ((flip.u, flip.v) in present) for flip in report.flips.itertuples()
    )


@pytest.mark.parametrize("threat", ["paper", "strict"])
def test_the_runner_rejects_exactly_what_the_checker_does(threat):
    (model, data), bench, proposed = trained("syn1"), bench_of("syn1"), {}
    graph = bench.predictor.graph

    class Reckless(Attack):
        def propose(self, problem):
            edges, random = problem.clean.edges, np.random.default_rng(0)
            flips = edges.where(
                random.random(len(edges.values)) < 0.6 * random.random(len(edges))[edges.owner]
            )
            proposed.update(
                {
                    target: (flips[row], problem.clean.top[row])
                    for row, target in enumerate(problem.targets.tolist())
                }
            )
            return flips

    made, reasons = bench.attack(Reckless(), 5, THREATS[threat]).targets.flips, set()
    for target, keys in proposed.items():
        flips, top = (list(zip(*graph.ends(each), strict=True)) for each in keys)
        broken = breaches(model, data, target, flips, set(top), 5, threat)
        assert made[target] == (0 if broken else len(flips))
        reasons.update(broken)
    assert reasons >= {"budget", "label", "scope"} | (
        {"target", "reasons", "probability"} if threat == "strict" else set()
    )


@pytest.mark.parametrize("name", method_names("attack"))
def test_a_result_depends_on_the_seed_and_the_target_alone(name):
    attack = brief(name)
    few, one_worker, two_workers = (
        bench_of("syn2", every=every, executor=Executor(workers))
        for every, workers in ((40, 1), (4, 1), (4, 2))
    )
    alone, serial, parallel = (bench.attack(attack, 2) for bench in (few, one_worker, two_workers))
    pd.testing.assert_frame_equal(serial.targets, parallel.targets, check_exact=True)
    pd.testing.assert_frame_equal(serial.flips, parallel.flips)
    assert (
        alone.flips.to_numpy().tolist()
        == serial.flips[serial.flips.target.isin(few.targets)].to_numpy().tolist()
    )


@pytest.mark.parametrize("name", method_names("attack"))
def test_a_rule_on_flips_is_kept_and_a_budget_of_0_flips_nothing(name):
    model, data = trained("syn1")
    options = {"explainer": PGExplainer(epochs=1), "attack": brief(name), "targets": range(0, 60, 10)}
    flips = audit(model, data, budget=4, allowed=lambda u, v, adding: u % 3 > 0, **options).flips
    assert len(flips)
    assert ((flips.u % 3 > 0) & (flips.v % 3 > 0)).all()
    assert audit(model, data, budget=0, **options).targets.cosine.tolist() == [1] * 6


def test_the_random_baselines_are_what_the_paper_describes():
    model, data = trained("syn2")
    flipped = bench_of("syn2").attack(as_attack("flip"), 15)
    assert (flipped.targets.flips == 15).all()
    assert np.histogram(flipped.flips[["u", "v"]], 4, (0, data.num_nodes))[0] == pytest.approx(
        [len(flipped.flips) / 2] * 4, rel=0.08
    )
    rewired = audit(model, data, "grad", "rewire", budget=7, targets=range(30))
    for target, flips in rewired.flips.groupby("target"):
        scope = scope_of(data, [], target)
        assert (flips.action == "add").sum() == (flips.action == "remove").sum() <= 3
        assert set(flips.u) | set(flips.v) <= set(itertools.chain(*scope))
    assert rewired.targets.flips.median() == 6


@pytest.mark.parametrize("threat", ["paper", "strict"])
def test_with_one_flip_search_finds_the_exhaustive_optimum(threat):
    bench, optimum = bench_of("syn1", every=3), []
    graph = bench.predictor.graph
    keys = graph.key(*np.triu_indices(graph.num_nodes, 1))

    class Exhaustive(Attack):
        def propose(self, problem):
            for row, target in enumerate(problem.targets):
                variants, owner = (
                    Variants(np.full(len(keys), target), Ragged.singletons(keys)),
                    np.full(len(keys), row),
                )
                scopes = problem.predictor.scopes(variants)
                after = problem.explainer.explain(problem.predictor, scopes, problem.clean.labels[owner], 0)
                admitted = problem.referee.admits(owner, scopes, problem.predictor.plain_output(variants))
                optimum.append(
                    COSINES[THREATS[threat].aim](problem.clean, after, owner)[admitted].min(initial=1)
                )
            return Ragged.empty(len(problem))

    bench.attack(Exhaustive(), 1, THREATS[threat])
    found = bench.attack(Search(), 1, THREATS[threat]).targets[THREATS[threat].aim]
    assert np.isclose(found, optimum).mean() >= 0.95


@pytest.mark.parametrize("name", ["search", "worst-case"])
def test_a_larger_budget_is_never_weaker_and_budgets_share_one_search(name):
    bench, attack = bench_of("syn1", Grad(), every=5), as_attack(name).model_copy(update={"queries": 32})
    together = [
        outcome.targets.cosine_shared for outcome in bench.attack_at(attack, [1, 2, 3], THREATS["strict"])
    ]
    assert (np.diff(together, axis=0) <= 0).all()
    assert together[2].mean() < together[0].mean()
    if name == "search":
        assert bench.attack(attack, 2, THREATS["strict"]).targets.cosine_shared.equals(together[1])


def test_search_needs_every_flip_that_it_reports_and_keeps_to_its_queries():
    explained = []

    class Counted(Grad):
        def explain(self, predictor, scopes, labels, seed):
            explained.append(len(scopes))
            return super().explain(predictor, scopes, labels, seed)

    bench = bench_of("syn1", Counted(), every=5)
    bench.attack(Search(queries=10), 1, THREATS["strict"])
    assert sum(explained) <= len(bench.targets) * (2 * 10 + 2)  # the clean and the final explanation besides
    outcome = bench.attack(Search(queries=64), 4)
    flips = flips_from_rows(bench.predictor.graph, bench.targets, outcome.flips)
    for drop in range(flips.sizes.max()):
        rest = flips.where(flips.column != drop)
        fewer, scopes = bench.replay(rest).targets, bench.predictor.scopes(Variants(bench.targets, rest))
        needed = (
            (fewer.cosine > outcome.targets.cosine)
            | (fewer.delta_label == 1)
            | (scopes.edges.sizes < fewer.k)
        )
        assert needed[flips.sizes > drop].all()


def test_the_worst_case_is_no_weaker_than_any_of_its_members():
    bench = bench_of("syn1", every=4)
    worst = bench.attack(as_attack("worst-case").model_copy(update={"queries": 4}), 3).targets.cosine
    for member in (Search(queries=4), GXAttack(), as_attack("loss"), as_attack("deduction")):
        assert (worst <= bench.attack(member, 3).targets.cosine).all()


def test_controls_a_fixed_hash_keeps_its_shared_cosine_and_random_stays_at_its_noise_floor():
    model, data = trained("syn1")
    fixed = audit(model, data, "fixed-hash", Search(queries=64), budget=3).targets
    assert (fixed.cosine_shared == 1).all()
    assert fixed.cosine.mean() < 0.5
    noise = audit(*trained("syn2"), "random", Search(queries=16), budget=2, threat="strict")
    assert noise.targets.cosine_shared.mean() == pytest.approx(
        noise.targets.reseeded_cosine_shared.mean(), abs=0.05
    )
