"""Audits under the threat model `analogue`, against the plain model on molecules that are featurised afresh."""

import json
from itertools import combinations

import numpy as np
import pytest
import torch
from rdkit import Chem
from sklearn.metrics import roc_auc_score
from test_docs import run_page
from torch_geometric.utils import from_smiles

import gxbench
from gxbench import InputError
from gxbench.datasets.molecules.analogues import Analogue, analogues
from gxbench.datasets.molecules.published import label_by_patterns
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.occlusion import Occlusion
from gxbench.models.gine import GineTraining

SMILES = ["FCC(=O)CF", "OCC(C)C=O", "NC(=O)C(F)CO", "CC(=O)[O-].[Na+]", "[Na+]"]


@pytest.fixture(scope="module")
def graphs():
    graphs = [from_smiles(smiles) for smiles in SMILES]
    label_by_patterns(graphs, "[FX1]", "[CX3]=O")
    return graphs


@pytest.fixture(scope="module")
def model(graphs):
    model = GineTraining(layers=2, width=8).untrained(graphs)
    model.scale.fill_(20)
    return model


def audit(model, graphs, explainer="occlusion", **options):
    return gxbench.audit(model, graphs, explainer, **{"sanity": None, "workers": 1} | options)


@pytest.fixture(scope="module")
def report(model, graphs):
    return audit(model, graphs, budget=2)


@torch.no_grad()
def logits(model, graph, kept=None):
    bonds = [tuple(sorted(arc)) for arc in graph.edge_index.T.tolist()]
    arcs = torch.tensor([kept is None or bond in kept for bond in bonds], dtype=torch.bool)
    return model(graph.x, graph.edge_index[:, arcs], graph.edge_attr[arcs])[0].double()


def faithfulness(model, graph, label, scores):
    """By the definition, from every set of bonds."""

    def weight(chosen):
        kept, rest = (logits(model, graph, each) for each in (set(chosen), set(scores) - set(chosen)))
        return float((kept - rest)[label] - (kept - rest)[1 - label])

    sizes, ranking = (
        [k for k in (1, 2, 4) if 2 * k <= len(scores)],
        sorted(scores, key=scores.get, reverse=True),
    )
    every = [[weight(chosen) for chosen in combinations(scores, k)] for k in sizes]
    area, chance = np.mean([weight(ranking[:k]) for k in sizes]), np.mean([np.mean(each) for each in every])
    return np.clip((area - chance) / (np.mean([max(each) for each in every]) - chance), -1, 1)


def test_attacked_molecules_are_valid_within_the_budget_and_give_the_reported_figures(model, report):
    rows = report.targets
    assert report.settings["threat"] == "analogue"
    assert rows.smiles.tolist() == SMILES and rows.status.iloc[-1] == "no edges"
    assert (rows.flips > 0).sum() >= 3 and rows.flips.max() == 2
    for row in rows[rows.flips > 0].itertuples():
        reachable = [Analogue.original(row.smiles)]
        for _ in range(row.flips):
            reachable = [each for start in reachable for each in analogues(start)]
        assert Chem.CanonSmiles(row.smiles_attacked) in {each.smiles for each in reachable}
        graph = from_smiles(row.smiles_attacked)
        output = logits(model, graph)
        assert output.argmax() == row.label_attacked == row.label_clean
        assert output.softmax(0)[row.label_clean] == pytest.approx(row.prob_attacked, abs=1e-5)

        place = {atom: place for place, atom in enumerate(json.loads(row.atoms_attacked))}
        edges = report.edges[report.edges.target == row.target]
        before, after = (edges[edges.graph == when].set_index(["u", "v"]) for when in ("clean", "attacked"))
        scores = {tuple(sorted((place[u], place[v]))): score for (u, v), score in after.score.items()}
        assert faithfulness(model, graph, row.label_clean, scores) == pytest.approx(
            row.faithfulness_attacked, abs=1e-3
        )
        assert row.faithfulness_attacked < row.faithfulness_clean

        flips = report.flips[report.flips.target == row.target]
        assert set(zip(flips.u, flips.v, strict=True)) == set(before.index) ^ set(after.index)
        shared = before.index.intersection(after.index)
        if not any(each.score[shared].round(4).duplicated().any() for each in (before, after)):
            first, second = (set(each.score[shared].nlargest(row.k).index) for each in (before, after))
            assert row.cosine_shared == len(first & second) / len(first)


def test_the_search_finds_the_worst_analogue_at_one_edit_whatever_the_other_targets(model, graphs, report):
    row = audit(model, graphs, targets=[2]).targets.iloc[0]
    others = [from_smiles(each.smiles) for each in analogues(Analogue.original(SMILES[2]))]
    kept = [graph for graph in others if logits(model, graph).argmax() == row.label_clean]
    worst = gxbench.faithfulness(model, kept, "occlusion").faithfulness.min()
    assert row.faithfulness_attacked == pytest.approx(worst, abs=0.02)
    assert (
        audit(model, graphs, targets=[2], budget=2).targets.smiles_attacked[0]
        == report.targets.smiles_attacked[2]
    )


def test_the_atom_order_check_catches_an_explainer_that_reads_positions(model, graphs, report):
    assert (report.targets.reordered_cosine.dropna() == 1).sum() == 4
    rows = audit(model, graphs, "fixed-hash", attack="local", targets=[0, 1, 2]).targets
    assert rows.reseeded_cosine.mean() == 1 and rows.reordered_cosine.mean() < 0.8


def test_the_best_matching_truth(report):
    edges = report.edges.query("target == 0 and graph == 'clean'")
    truths = [[1, 0, 1, 0, 0], [0, 0, 1, 0, 1], [1, 0, 1, 0, 1]]
    row, top = report.targets.iloc[0], edges.top.to_numpy()
    assert row.auroc_best == pytest.approx(max(roc_auc_score(truth, edges.score) for truth in truths))
    assert row.gea_best == max((top & truth).sum() / (top | truth).sum() for truth in truths)
    assert (row.auroc_best_heteroatom, row.auroc_best_aromatic) == (1, 0.5)
    assert np.isnan(report.targets.auroc_best[1])


def test_a_report_of_molecules_is_saved_whole(report, tmp_path):
    report.save(tmp_path / "audit")
    assert gxbench.AuditReport.load(tmp_path / "audit").targets.smiles_attacked.equals(
        report.targets.smiles_attacked
    )


def test_a_checkpoint_gives_the_same_audit(model, graphs, tmp_path):
    first, second = (
        audit(model, graphs, targets=[1], checkpoint=tmp_path / "done").targets for _ in range(2)
    )
    assert first.flips[0] == 1 and first.equals(second)


class FailsOnChlorine(Explainer):
    def explain(self, predictor, scopes, labels, seed):
        if (predictor.x[scopes.nodes.values, 0] == 17).any():
            raise ValueError("chlorine")
        return Occlusion().explain(predictor, scopes, labels, seed)


def test_a_failure_on_an_analogue_is_reported_and_is_no_success(model, graphs):
    report = audit(model, graphs, FailsOnChlorine(), targets=[1])
    first = report.settings["failures"]["first"]
    assert first["target"] == 1 and "Cl" in first["molecule"]
    assert report.targets.status[0] == "ok" and "Cl" not in report.targets.smiles_attacked[0]


def without_chlorine(smiles):
    return None if "Cl" in smiles else from_smiles(smiles, with_hydrogen=True)


def test_a_regression_with_its_own_featuriser_and_an_explanation_of_atoms():
    graphs = [without_chlorine(smiles).update({"y": torch.tensor([1.5])}) for smiles in ("CO", "FC=O", "NCO")]
    model, task = (
        GineTraining(layers=1, width=8).untrained(graphs),
        gxbench.Task(regression=True, tolerance=0.5),
    )
    with pytest.raises(InputError, match="afresh gives another x; pass featurise="):
        audit(model, graphs, task=task)
    report = audit(model, graphs, "random", task=task, featurise=without_chlorine, over="nodes")
    rows = report.targets[report.targets.flips > 0]
    assert len(rows) and "node" in report.edges
    for row in rows.itertuples():
        assert logits(model, without_chlorine(row.smiles_attacked)) == pytest.approx(
            row.output_attacked, abs=1e-5
        )
        assert abs(row.output_attacked - row.output_clean) <= 0.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"attack": "gxattack"}, "attack gxattack flips edges"),
        ({"threat": "mislead", "featurise": from_smiles}, "featurise applies only"),
        ({"featurise": lambda smiles: 1 / 0}, r"graph 0 .* failed with ZeroDivisionError"),
        ({"allowed": lambda u, v, adding: adding}, "no allowed="),
    ],
)
def test_what_does_not_fit_is_refused_by_name(model, graphs, options, message):
    with pytest.raises(InputError, match=message):
        audit(model, graphs, **options)


def test_the_molecule_tutorial_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = run_page("molecule-tutorial.md")
    assert names["score"].value > 0.95
    assert names["rows"].auroc_best.mean() > 0.9 > names["rows"].auroc_best_aromatic.mean()
    assert (names["rows"].smiles != names["rows"].smiles_attacked).any()
