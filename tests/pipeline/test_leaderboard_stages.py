"""The leaderboard's stages with tiny parameters, from training to the page."""

import sys
from contextlib import chdir
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from torch_geometric.data import Data

import gxbench
from gxbench import explainers
from gxbench.attacks.search import Search
from gxbench.auditing.bench import Bench
from gxbench.auditing.methods import as_explainer
from gxbench.datasets.graph_list import GraphList
from gxbench.execution.executor import Executor
from gxbench.graph.graph import Variants
from gxbench.report.tidy import write_table
from gxbench.support import registry
from stages.leaderboard import tables
from stages.leaderboard.certify import certified
from stages.leaderboard.counting import evaluations
from stages.leaderboard.entry import explainer_for, write_entry
from stages.leaderboard.mutagenicity import ELEMENTS, with_smiles
from stages.leaderboard.prepare import prepare
from stages.leaderboard.rank import write_leaderboard
from stages.leaderboard.results import Results
from stages.leaderboard.settings import CERTIFICATES, Case, Leaderboard, rows_path
from stages.leaderboard.stored import data_arrays, data_from
from stages.leaderboard.systems import read_systems

SETTINGS = Leaderboard(
    sample={"seed": 0, "models": 2, "targets": 3},
    effort={
        "budget": 1,
        "pass_mark": 0.5,
        "reduction": 16,
        "dear": 10**6,
        "convergence": {"factor": 2, "targets": 2},
    },
    tasks={"tiny": {"source": "syn1", "model": "gcn", "training": {"epochs": 50}}},
    explainers={"fixed-hash": {}, "newcomer": {}},
    model_free=["fixed-hash"],
    published=[],
    smoothed=[],
    smoothing={},
)
NEWCOMER = """
from gxbench.explainers.{} import {} as Parent

class Newcomer(Parent):
    {}
"""


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    root = tmp_path_factory.mktemp("leaderboard")
    with chdir(root):
        prepare("tiny", SETTINGS.tasks["tiny"], SETTINGS.sample)
    return root


@pytest.fixture
def join(prepared, tmp_path, monkeypatch):
    """Adds an explainer's file, as if to the package's folder."""
    monkeypatch.chdir(prepared)
    names = registry.method_names
    monkeypatch.setattr(registry, "method_names", lambda kind: [*names(kind), "newcomer"])
    monkeypatch.setattr(explainers, "__path__", [*explainers.__path__, str(tmp_path)])
    yield lambda *parts: (tmp_path / "newcomer.py").write_text(NEWCOMER.format(*parts))
    sys.modules.pop("gxbench.explainers.newcomer", None)


def score(entry, checkpoint=None, settings=SETTINGS):
    write_entry(
        settings, entry, partial(explainer_for, SETTINGS, entry), executor=Executor.of(1, None, checkpoint)
    )
    return pd.read_csv(rows_path(entry))


def test_a_newcomer_gets_the_figures_of_an_audit_and_its_place_on_the_page(join):
    join("refined", "Refined", "queries = 16")
    rule, rows = score("fixed-hash"), score("newcomer")
    assert (set(rule.effort), set(rows.effort)) == ({"reduced"}, {"default"})
    assert (rule.cosine_shared == 1).all() and (rule.evaluations.dropna() == 0).all()
    assert rows.faithfulness_longer.notna().tolist() == [True, True, False] * 2
    system = read_systems("tiny", SETTINGS.tasks["tiny"], SETTINGS.sample)[1]
    audit = gxbench.audit(
        system.model,
        system.data,
        "newcomer",
        budget=1,
        targets=system.targets,
        seed=system.seed,
        sanity=None,
    )
    columns = ["target", "faithfulness_clean", "faithfulness_attacked"]
    np.testing.assert_allclose(rows[rows.model == 1][columns], audit.targets[columns], atol=1e-3)

    write_leaderboard(Results.read(SETTINGS))
    table = Path("metrics/leaderboard.md").read_text("utf-8")
    assert "| 1 | `newcomer` |" in table and "| – | `fixed-hash` (model-free) | ≤ " in table
    assert "First place goes to `newcomer`" in Path("docs/leaderboard.md").read_text("utf-8")
    tidy = pd.read_csv("metrics/leaderboard.csv").set_index(["task", "explainer", "metric"])["mean"]
    assert tidy["tiny", "newcomer", "faithfulness_attacked"] == pytest.approx(
        rows.faithfulness_attacked.mean(), abs=1e-4
    )


def test_the_attack_is_shown_beside_certificates_of_the_same_edits(join):
    system = read_systems("tiny", SETTINGS.tasks["tiny"], SETTINGS.sample)[0]
    rows = certified(system, Case(targets=3, budget=1, only_deletions=True))
    assert rows.exact.all() and (rows.attacked >= rows.worst - 1e-3).all()
    assert rows.tried.max() <= system.data.num_edges // 2
    rows = rows.assign(task="tiny", worst=[0.2, 0.4, 0.9], attacked=[0.3, 0.35, 1], exact=[True, True, False])
    write_table(rows, CERTIFICATES)
    assert "| tiny | 1 deletion | 2 of 3 | 0.300 | 0.325 | 0.025 | 1 |" in tables.certificates()


def test_a_dear_explainer_under_the_pass_mark_is_not_searched_against(join, monkeypatch):
    join("grad", "Grad", "pass")
    monkeypatch.setattr(Search, "propose_at", None)
    effort = SETTINGS.effort.model_copy(update={"dear": 1, "pass_mark": 0.999})
    rows = score("newcomer", settings=SETTINGS.model_copy(update={"effort": effort}))
    assert set(rows.effort) == {"random"}


def test_a_newcomer_that_ignores_the_model_is_refused(join):
    join("low_degree", "LowDegree", "pass")
    with pytest.raises(gxbench.InputError, match="same scores for a model with other weights"):
        score("newcomer")


def test_a_task_that_the_method_does_not_allow_gets_the_reason(join, monkeypatch):
    monkeypatch.setattr(type(as_explainer("fixed-hash")), "levels", ("graph",))
    assert score("fixed-hash").status.tolist() == [
        "explainer fixed-hash cannot explain a node-level model, only graph level"
    ]


def test_a_killed_stage_goes_on_from_its_finished_attacks(join, tmp_path, monkeypatch):
    expected, propose, calls = score("fixed-hash"), Search.propose_at, []

    def dying(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return propose(*arguments)

    monkeypatch.setattr(Search, "propose_at", dying)
    with pytest.raises(KeyboardInterrupt):
        score("fixed-hash", tmp_path / "kept")
    pd.testing.assert_frame_equal(score("fixed-hash", tmp_path / "kept"), expected)
    assert len(calls) == 2 * 2 + 1  # two attacks on each model, and the one that was cut short


def test_a_bench_takes_the_shared_levels_in_place_of_searching(join):
    system = read_systems("tiny", SETTINGS.tasks["tiny"], SETTINGS.sample)[0]
    levels = system.levels._replace(ceiling=system.levels.ceiling + 1)
    bench = Bench(
        system.predictor, as_explainer("grad"), system.targets, 0, measures_faithfulness=True, levels=levels
    )
    found = bench.map(lambda _, clean: {"rows": pd.DataFrame(clean.faithfulness.columns)}, "levels")["rows"]
    assert found.ceiling.tolist() == levels.ceiling.tolist()


@pytest.mark.parametrize(
    ("name", "settings", "count"),
    [
        ("ig", {"steps": 30}, 30 + 2),
        ("grad", {}, 1),
        ("gradcam", {}, 1),
        ("gnnexplainer", {"epochs": 7}, 7),
        ("pgm", {"samples": 9}, 1 + 9),
    ],
)
def test_evaluations_are_those_that_the_method_prescribes(join, name, settings, count):
    system = read_systems("tiny", SETTINGS.tasks["tiny"], SETTINGS.sample)[0]
    predictor, explainer = system.predictor, as_explainer(name).model_copy(update=settings)
    scopes, labels = predictor.scopes(Variants.clean(system.targets)), predictor.clean_labels[system.targets]
    assert evaluations(explainer, predictor, scopes, labels, 0).tolist() == [count] * 3


def test_a_mutagen_keeps_its_true_bonds_through_its_smiles_and_its_file():
    # Nitramide, H2N–NO2, with its atoms in no SMILES' order. Only the nitro group is true.
    atoms, bonds = "HONNHO", torch.tensor([[0, 3, 0], [4, 3, 0], [3, 2, 0], [2, 1, 1], [2, 5, 0]])
    graph = Data(
        torch.eye(len(ELEMENTS))[[ELEMENTS.index(each) for each in atoms]],
        torch.cat([bonds[:, :2], bonds[:, :2].flip(1)]).T,
        torch.eye(3)[bonds[:, 2].repeat(2)],
        torch.tensor([0]),
        truth_edges=bonds[3:, :2],
    )
    _, molecule = data_from(data_arrays(with_smiles(GraphList([graph, graph]))))
    assert molecule.smiles == "N[N+](=O)[O-]"
    assert molecule.x[:, 0].tolist() == [7, 7, 8, 8, 1, 1]
    assert sorted(molecule.truth_edges.tolist()) == [[1, 2], [1, 3]]
    assert molecule.edge_index.shape == (2, 10)
