"""`certify` against a search that shares no code with it, and against the attacks."""

import numpy as np
import pytest
from brute_force import Flipped, analogues, explained_molecule
from level_oracle import GraphModel, LinkModel, sparse_graph
from rdkit.Chem import CanonSmiles
from small_cases import molecule_case, node_case, removals, sharp
from torch_geometric.utils import from_smiles
from zoo import trained

import gxbench
from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.support.seeds import seeded_globals

SMILES = "OCC(F)C=O", "O=C(F)C(F)=C(Cl)C#N", "Fc1c(Cl)c(F)c(C(=O)C#N)c(Cl)c1Cl"
MARKS = {"mislead": 0.5, "paper": 0.8, "strict": 0.8}


def along_the_tail(u, v, adding):
    """Some of these reach node 0 only through another."""
    return adding & (u + v > 8) | (u + v == 5)


def assert_equal_to_brute_force(row, oracle, budget, threat, **rule):
    worst = oracle.worst(budget, threat, **rule)
    assert row.exact and row.worst == pytest.approx(worst, abs=1e-3)
    assert row.status == ("proved" if worst >= MARKS[threat] else "broken")
    flips = [oracle.edge(u, v) for u, v, _ in row.edits]
    assert [action == "remove" for *_, action in row.edits] == [flip in oracle.edges for flip in flips]
    assert oracle.figure(flips, threat) == pytest.approx(worst, abs=1e-3)
    assert row.unedited == pytest.approx(oracle.figure((), threat), abs=1e-3)


@pytest.mark.parametrize(
    ("threat", "budget", "rule", "directed"),
    [
        ("mislead", 3, {"allowed": removals}, False),
        ("mislead", 1, {}, False),
        ("mislead", 2, {"allowed": along_the_tail}, False),
        ("mislead", 1, {}, True),
        ("paper", 1, {}, False),
        ("strict", 2, {"allowed": along_the_tail}, False),
    ],
)
def test_nodes(threat, budget, rule, directed):
    model, data = node_case(directed=directed)
    rows = gxbench.certify(model, data, "occlusion", budget, threat, [0, 4], **rule)
    assert rows.target.tolist() == [0, 4] and (rows.worst < rows.unedited).any()
    for row in rows.itertuples():
        assert_equal_to_brute_force(row, Flipped(model, data, row.target, directed), budget, threat, **rule)


@pytest.mark.parametrize(("threat", "budget"), [("mislead", 2), ("strict", 1)])
def test_graphs(threat, budget):
    with seeded_globals(0):
        model, graphs = GraphModel().eval(), [sparse_graph(5, seed) for seed in (0, 1)]
    rows = gxbench.certify(model, graphs, "occlusion", budget, threat)
    assert (rows.worst < rows.unedited).any()
    for row in rows.itertuples():
        assert_equal_to_brute_force(row, Flipped(model, graphs[row.target], None), budget, threat)


def test_links():
    with seeded_globals(0):
        model, data = sharp(LinkModel().eval()), node_case()[1].clone()
    data.x = data.x[:, :3]
    (row,) = gxbench.certify(model, data, "occlusion", targets=[(0, 3)]).itertuples()
    assert (row.source, row.destination) == (0, 3) and row.worst < row.unedited
    assert_equal_to_brute_force(row, Flipped(model, data, (0, 3)), 1, "mislead")


@pytest.mark.parametrize(("target", "budget"), [(0, 1), (1, 2)])
def test_analogues(target, budget):
    model, graphs = molecule_case(*SMILES)
    (row,) = gxbench.certify(model, graphs, "occlusion", budget, targets=[target]).itertuples()
    within = analogues(row.smiles)
    if budget == 2:
        within = within.union(*map(analogues, within)) - {CanonSmiles(row.smiles)}
    label = explained_molecule(model, graphs[target]).label
    found = {smiles: explained_molecule(model, from_smiles(smiles)) for smiles in within}
    figures = {smiles: each.faithfulness for smiles, each in found.items() if each.label == label}
    assert row.exact and row.tried == len(within) and row.worst < row.unedited
    assert [row.worst, figures[row.smiles_attacked]] == pytest.approx([min(figures.values())] * 2, abs=1e-3)


def assert_bounds_the_attack(rows):
    """An attack that finds the worst graph reports the very same figure."""
    gap = (rows.attacked - rows.worst).dropna()
    assert rows.exact[gap.index].all() and gap.min() > -1e-5
    assert (np.abs(gap[rows.worst < rows.unedited]) < 1e-5).any()


@pytest.mark.parametrize(
    ("explainer", "threat", "attack"),
    [
        ("ig", "mislead", WorstCase(queries=32)),
        ("shapley", "mislead", Search(queries=32)),
        ("grad", "strict", Search(queries=32)),
    ],
)
def test_no_attack_goes_lower_where_the_ceiling_is_searched_or_the_explainer_draws(explainer, threat, attack):
    model, data = trained("syn2")
    options = {"budget": 1, "threat": threat, "targets": [8, 10, 299], "seed": 3, "allowed": removals}
    rows = gxbench.certify(model, data, explainer, attack=attack, **options)
    assert_bounds_the_attack(rows)
    if explainer == "shapley":
        audited = gxbench.audit(model, data, explainer, attack, sanity=None, **options).targets
        assert audited.scope_size.max() > 12
        assert audited.faithfulness_attacked.tolist() == rows.attacked.tolist()


@pytest.mark.parametrize("explainer", ["gradcam", "random"])
def test_no_attack_on_a_molecule_goes_lower(explainer):
    model, graphs = molecule_case(*SMILES)
    assert graphs[2].num_edges > 2 * 12
    rows = gxbench.certify(model, graphs, explainer, targets=[2], attack="worst-case")
    assert rows.worst[0] < rows.unedited[0] and rows.attacked[0] > rows.worst[0] - 1e-5
    if explainer == "gradcam":
        assert_bounds_the_attack(rows)
