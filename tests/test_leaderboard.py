"""The motif datasets, and the leaderboard from training to its page."""

from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch

import gxbench
from gxbench.datasets.npz import write_npz
from gxbench.datasets.shapeggen import PAPER
from stages.leaderboard import tables
from stages.leaderboard.entry import explainer_for, write_entry
from stages.leaderboard.settings import Dataset, Leaderboard
from stages.leaderboard.systems import restore, train

MOTIFS = {
    "ba-shapes": nx.house_graph(),
    "tree-cycles": nx.cycle_graph(6),
    "tree-grid": nx.grid_2d_graph(3, 3),
}


@pytest.mark.parametrize("name", MOTIFS)
def test_a_motif_nodes_truth_is_its_own_motif(name):
    data = gxbench.load(name)
    assert torch.equal(data.edge_index, gxbench.load(name).edge_index)
    assert torch.equal(data.y > 0, data.motif > 0)
    assert data.truth_edges[:, 0].unique().tolist() == data.motif.nonzero()[:, 0].tolist()
    whole = nx.Graph(data.edge_index.T.tolist())
    for target in data.truth_edges[::97, 0].tolist():
        truth = nx.Graph(data.truth_edges[data.truth_edges[:, 0] == target, 1:].tolist())
        assert target in truth
        assert nx.is_isomorphic(truth, MOTIFS[name])
        assert all(whole.has_edge(*edge) for edge in truth.edges)


def settings_for(explainers, smoothed=()):
    datasets = {"tiny": Dataset(source="syn1", targets=12, queries=8, attack="search")}
    return Leaderboard(
        seed=0,
        budgets=[1, 2],
        ranking_budget=2,
        datasets=datasets,
        explainers=explainers,
        smoothed=list(smoothed),
        smoothing={},
    )


def test_the_control_is_stable_unranked_and_fails_the_randomisation_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = settings_for({"fixed-hash": {}, "grad": {}})
    train("tiny", settings.datasets["tiny"], 0)
    for name in settings.explainers:
        write_entry(settings, name, partial(explainer_for, settings, name))
    rows = tables.read_rows(settings)
    ranking = tables.ranking(rows, settings, ["tiny"])
    assert list(ranking) == ["grad", "fixed-hash"]
    assert (ranking["fixed-hash"]["strict"][0], ranking["fixed-hash"]["sanity"][0]) == (1, 1)
    assert ranking["grad"]["strict"][0] < ranking["grad"]["noise_floor"][0] == 1
    assert "| – | *fixed-hash*" in tables.page(rows, settings)


@pytest.mark.parametrize(
    ("shift", "verdict"), [(0.2, "**helps**"), (-0.2, "**hurts**"), (0, "no clear difference")]
)
def test_the_verdict_on_smoothing_follows_the_paired_difference(shift, verdict):
    plain = np.linspace(0.3, 0.7, 10)
    cosines = {"grad": plain, "smoothed-grad": plain + shift + np.tile([0.01, -0.01], 5)}
    keys = {"dataset": "tiny", "threat": "strict", "budget": 2, "target": range(10)}
    rows = pd.concat(
        [
            pd.DataFrame(keys | {"explainer": name, "cosine_shared": values})
            for name, values in cosines.items()
        ]
    )
    assert verdict in tables.smoothing_verdicts(rows, settings_for({"grad": {}}, ["grad"]))[0]


def test_a_dataset_counts_by_its_content_and_not_by_its_place(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    dataset, written = Dataset(source="own.npz", targets=1, queries=1, model={"epochs": 2}), []
    for place in ("here", "there"):
        write_npz(PAPER["syn1"].generate(0), Path(place, "own.npz"))
        monkeypatch.setenv("GXBENCH_REFERENCE_DATA", place)
        train("own", dataset, 0)
        written.append(Path("data/leaderboard/own.npz").read_bytes())
    assert written[0] == written[1]
    assert torch.equal(restore("own", dataset, 0)[1].x, gxbench.load("syn1").x)
    write_npz(PAPER["syn1"].generate(1), "there/own.npz")
    with pytest.raises(gxbench.InputError, match="own: not the graph that its model was trained on"):
        restore("own", dataset, 0)
