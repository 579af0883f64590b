"""Links, graphs and regression, against the plain model."""

import pickle

import numpy as np
import pytest
import torch
from level_oracle import Plain, case, items_of, small_graphs

import gxbench
from gxbench.attacks.deduction import DeductionAttack
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.loss import LossAttack
from gxbench.attacks.search import Search
from gxbench.auditing.inputs import open_inputs
from gxbench.auditing.methods import as_explainer
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.smoothed import Smoothed
from gxbench.explainers.subgraphx import SubgraphX
from gxbench.graph.graph import Variants
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.support.registry import method_names

CASES = ["link", "graph", "molecule", "node regression", "link regression", "graph regression"]
QUICK = {
    "gnnexplainer": GNNExplainer(epochs=5),
    "pgexplainer": PGExplainer(epochs=1, fit_nodes=8),
    "smoothed": Smoothed(explainer="grad", samples=3),
    "subgraphx": SubgraphX(rollouts=2, samples=8),
    "gxattack": GXAttack(steps=4, start=0.5),
    "search": Search(queries=8),
    "loss": LossAttack(epochs=3),
    "deduction": DeductionAttack(epochs=3),
}
REFUSED = {"link": {"pgm"}, "molecule": {"nearest"}, "graph regression": {"nearest", "pgm", "subgraphx"}}


def assert_borne_out(report, given):
    """Returns each target's plain clean and attacked graph."""
    found = []
    for row, target in zip(report.targets.itertuples(), given.targets, strict=False):
        flips = items_of(report.flips[report.flips.target == row.target])
        clean, attacked = Plain(given, target), Plain(given, target, flips)
        assert row.flips == len(flips) <= report.settings["budget"]
        assert all(max(pair) < len(clean.graph.x) for pair in flips)
        if given.level == "link":
            assert (row.source, row.destination) == target and tuple(sorted(target)) not in flips
        for when, plain in (("clean", clean), ("attacked", attacked)):
            edges = report.edges[(report.edges.target == row.target) & (report.edges.graph == when)]
            assert sorted(items_of(edges)) == sorted(plain.scope)
            if report.settings["task"]["regression"]:
                assert getattr(row, f"output_{when}") == pytest.approx(plain.output[0], abs=1e-5)
            else:
                logits = torch.tensor(np.pad(plain.output, (len(plain.output) == 1, 0)).tolist())
                assert getattr(row, f"label_{when}") == plain.label
                assert getattr(row, f"prob_{when}") == pytest.approx(
                    logits.softmax(0)[clean.label].item(), abs=1e-5
                )
        found.append((row, clean, attacked))
    return found


@pytest.mark.parametrize("name", CASES)
def test_an_audit_is_borne_out_by_the_plain_model(name):
    given = case(name)
    report = gxbench.audit(
        **given.arguments,
        explainer="grad",
        attack=QUICK["search"],
        budget=1,
        targets=given.targets,
        sanity=None,
    )
    assert report.settings["task"]["level"] == given.level
    assert report.targets.flips.sum() > 0
    for row, clean, attacked in assert_borne_out(report, given):
        if tolerance := report.settings["task"]["tolerance"]:
            assert abs(attacked.output - clean.output) <= tolerance
        else:
            assert attacked.label == clean.label
        for when, plain in (("clean", clean), ("attacked", attacked))[: 2 * (row.status == "ok")]:
            area = plain.area(
                report.edges[(report.edges.target == row.target) & (report.edges.graph == when)]
            )
            assert getattr(row, f"area_{when}") == pytest.approx(area, abs=1e-4)
            if len(plain.scope) <= 9:
                chance, ceiling = plain.levels()
                expected = np.clip((area - chance) / (ceiling - chance), -1, 1)
                assert getattr(row, f"faithfulness_{when}") == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("name", ["link regression", "molecule"])
@pytest.mark.parametrize("attack", sorted(set(method_names("attack")) - {"worst-case", "search"}))
def test_every_other_attack_keeps_to_the_target(name, attack, no_searched_levels):
    given = case(name)
    report = gxbench.audit(
        **given.arguments, explainer="grad", attack=QUICK.get(attack, attack), budget=2, threat="paper",
        targets=given.targets, sanity=None,
    )  # fmt: skip
    assert_borne_out(report, given)
    assert len(report.flips)


@pytest.mark.parametrize("name", REFUSED)
def test_every_explainer_scores_the_scope_or_is_refused_by_name(name):
    given = case(name)
    predictor, ids, _ = open_inputs(**given.arguments, targets=given.targets)
    targets = ids.select(given.targets, predictor, 0)
    for method in method_names("explainer"):
        explainer = as_explainer(QUICK.get(method, method))
        if method in REFUSED[name]:
            with pytest.raises(gxbench.InputError, match=f"explainer {method} cannot explain a"):
                gxbench.explain(**given.arguments, target=given.targets[0], explainer=explainer)
            continue
        fitted = explainer.fit(predictor, 0)
        together, alone = (
            fitted.ranked(predictor, predictor.scopes(Variants.clean(each)), predictor.clean_labels[each], 0)
            for each in (targets, targets[-1:])
        )
        assert (together.status == "ok").any(), method
        assert np.allclose(together.scores[-len(alone.scores) :], alone.scores, atol=1e-4), method


@pytest.mark.parametrize("name", ["link", "molecule", "graph regression"])
def test_the_contract_and_the_sanity_test_tell_a_rule_from_an_explainer(name):
    given = case(name)
    gxbench.check_explainer("grad", **given.arguments)
    with pytest.raises(gxbench.InputError, match="other weights"):
        gxbench.check_explainer("fixed-hash", **given.arguments)
    rule, real = (
        gxbench.sanity(**given.arguments, explainer=each, test="mprt", targets=given.targets).score
        for each in ("fixed-hash", "grad")
    )
    assert np.allclose(rule, 1) and real.mean() < 0.9


def test_the_default_tolerance_is_a_tenth_of_the_outputs_spread():
    given = case("graph regression")
    spread = np.std([Plain(given, target).output for target in range(len(given.data))])
    labelled = [graph.clone().update({"y": torch.tensor([0.5])}) for graph in given.data]
    task = open_inputs(given.model, labelled).predictor.task
    assert (task.regression, task.tolerance, task.least_range) == pytest.approx(
        (True, spread / 10, spread / 100)
    )


def test_a_link_that_the_graph_holds_is_recorded_and_never_flipped(no_searched_levels):
    given = case("link")
    report = gxbench.audit(
        **given.arguments,
        explainer="grad",
        attack="flip",
        budget=300,
        targets=[(0, 2), (12, 11)],
        sanity=None,
    )
    assert report.settings["links_in_graph"] == 1
    for target, link in enumerate([(0, 2), (11, 12)]):
        flips = items_of(report.flips[report.flips.target == target])
        assert len(flips) > 250 and link not in flips


@pytest.mark.parametrize("name", ["graph", "molecule"])
def test_a_predictor_on_other_graphs_equals_a_new_one(name):
    given = case(name)
    moved = open_inputs(given.model, given.data[:4]).predictor.on(given.data[4:])
    results = []
    for predictor in (moved, open_inputs(given.model, given.data[4:]).predictor):
        scopes, labels = predictor.scopes(Variants.clean(predictor.targets)), predictor.clean_labels
        found = IntegratedGradients().ranked(predictor, scopes, labels, 0)
        measured = FaithfulnessMeter(predictor, 0).measure(found, labels)
        results.append(np.concatenate([predictor.clean_output.flatten(), found.scores, measured.value]))
    assert np.allclose(*results, atol=1e-5, equal_nan=True)
    assert np.allclose(moved.clean_output[1], Plain(given, 5).output, atol=1e-5)


@pytest.mark.parametrize("name", ["link regression", "graph"])
def test_a_predictor_travels_to_a_worker_with_its_level_and_space(name):
    given = case(name)
    predictor = open_inputs(**given.arguments, targets=given.targets).predictor.over("nodes")
    arrived = pickle.loads(pickle.dumps(predictor))
    assert (arrived.task, arrived.space) == (predictor.task, predictor.space)
    assert torch.equal(arrived.clean_output[arrived.targets], predictor.clean_output[predictor.targets])


def test_graphs_without_edges_have_a_status():
    graphs = small_graphs(3)
    graphs[0] = graphs[0].subgraph(torch.tensor([0]))
    graphs[1].edge_index = torch.empty(2, 0)
    report = gxbench.audit(case("graph").model, graphs, "grad", QUICK["search"], 1, sanity="mprt")
    assert report.targets.status.tolist() == ["no edges", "no edges", "ok"]
