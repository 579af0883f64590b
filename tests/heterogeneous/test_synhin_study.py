from pathlib import Path

import pandas as pd
import pytest

from gxbench.api.synhin import synhin
from gxbench.heterogeneous.scores import evaluate
from gxbench.support.errors import InputError
from stages.common.params import checked, read_block
from stages.synhin.drawings import draw_graphs
from stages.synhin.figures import plot_all
from stages.synhin.resemblance import resemblance
from stages.synhin.study import Study
from stages.synhin.tables import summarise, tabulate

TINY = {
    "seeds": [0, 1],
    "base": {
        "reference": "imdb",
        "motifs": 20,
        "in_cluster": 0.1,
        "out_cluster": 0.9,
        "centre_distance": 1.0,
    },
    "sweeps": {
        "reference": ["acm"],
        "motifs": [20],
        "in_cluster": [0.1, 0.8],
        "out_cluster": [0.9],
        "centre_distance": [1.0],
    },
    "training": {"width": 4, "epochs": 2},
    "drawings": {"motifs": 5, "thresholds": [[0.3, 0.6]]},
}


def test_a_tiny_study_from_runs_to_figures(tmp_path):
    study = checked("synhin", Study, TINY)
    runs = study.run()
    assert len(runs) == 3 * 4 * 2  # the sweeps share their graphs
    table = tabulate(study.plan(), runs)
    row = table.query("sweep == 'reference' and model == 'hgt' and metric == 'fidelity'").iloc[0]
    graphs = [synhin("acm", motifs=20, in_cluster=0.1, out_cluster=0.9, seed=seed) for seed in (0, 1)]
    one, other = (
        evaluate(study.training.fit("hgt", data, n), data)["fidelity"] for n, data in enumerate(graphs)
    )
    expected = [(one + other) / 2, abs(one - other) / 2**0.5, 0.3525]
    assert row[["mean", "std", "paper"]].tolist() == pytest.approx(expected)
    plot_all(table, tmp_path)
    assert sorted(file.name for file in tmp_path.iterdir()) == [f"figure{n}.png" for n in (5, 6, 7, 8)]


def test_the_planned_grid_is_the_papers(monkeypatch):
    monkeypatch.chdir(Path(__file__).parents[2])
    plan = read_block("synhin", Study).plan()
    runs = plan.drop(columns="sweep").drop_duplicates().assign(seed=0, micro_f1=0.0, macro_f1=0.0)
    table = tabulate(plan, runs.assign(fidelity=runs.centre_distance))
    paper = (
        table.query("sweep == 'grid'").dropna(subset="paper").set_index(["in_cluster", "out_cluster"]).paper
    )
    assert paper[[(0.1, 0.2), (0.3, 0.7), (0.8, 0.9)]].tolist() == pytest.approx([0.7205, 0.8067, 0.814])
    assert table.query("sweep == 'reference'").paper.count() == 18
    summary = summarise(table.assign(mean=table.paper.rsub(1).fillna(table["mean"])))
    assert (summary["table1"]["cells"], summary["table1"]["rank_correlation"]) == (36, -1)
    assert summary["fidelity_change"]["centre_distance"]["hgt"] == 0.9


def test_resemblance_of_unmerged_motifs():
    rows = resemblance({"motifs": 40, "in_cluster": 1.0, "out_cluster": 1.0}, [0])
    values = pd.Series(rows.value.to_numpy(), pd.MultiIndex.from_frame(rows.drop(columns=["seed", "value"])))
    values = values.to_dict()
    assert values["imdb", "single", "all", "G20_ratio"] == 40 / 19_829
    assert values["acm", "single", "paper-subject", "ks_near"] == 0
    # No subject has more than 2 papers here, and 17 of the 60 real ones have that few.
    assert values["acm", "single", "paper-subject", "ks_far"] == pytest.approx(43 / 60)


def test_drawings_are_byte_stable(tmp_path):
    for name in ("a.png", "b.png"):
        draw_graphs({key: synhin(key, motifs=5) for key in ("imdb", "acm")}, tmp_path / name)
    assert (tmp_path / "a.png").read_bytes() == (tmp_path / "b.png").read_bytes()


@pytest.mark.parametrize(
    ("sweep", "values", "message"),
    [
        ("in_cluster", [1.2], "synhin.sweeps.in_cluster.0: input should be less than or equal to 1"),
        ("in_cluster", [0.9], "the grid is empty"),
        ("reference", ["yelp"], "unknown preset 'yelp'"),
    ],
)
def test_bad_parameters_are_refused_before_any_training(sweep, values, message):
    with pytest.raises(InputError, match=message):
        checked("synhin", Study, TINY | {"sweeps": TINY["sweeps"] | {sweep: values}})
