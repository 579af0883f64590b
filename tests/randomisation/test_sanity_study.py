"""The study at a tiny size, and the rules of its page."""

from dataclasses import replace

import pandas as pd
import pytest

from gxbench.support.errors import InputError, checked
from gxbench.support.parallel import one_thread
from stages.common.markdown import select
from stages.sanity.claims import claims, disagreement, noise_gain, verdict
from stages.sanity.experiments import experiment_jobs
from stages.sanity.figures import FIGURES
from stages.sanity.page import page
from stages.sanity.plan import Plan
from stages.sanity.reliability import reliability_jobs
from stages.sanity.results import Results
from stages.sanity.runs import run_all

BLOCK = {
    "common": {
        "pairs": [{"dataset": "syn2", "model": "gcn"}],
        "training": {"epochs": 30, "width": 16},
        "targets": 6,
        "explainers": {"grad": {}, "guidedbp": {}},
        "samples": 2,
        "bins": [10],
    },
    "experiments": {
        "seeds": [0, 1],
        "deep": {"dataset": "syn1", "layers": 2, "seeds": [0], "pools": 1},
        "samples": [1, 2],
        "added_noise": [4.0],
        "gnnexplainer": None,
    },
    "meta_evaluation": {"seeds": [0, 1], "perturbations": {"draws": 1}},
}


@pytest.fixture(scope="module")
def results():
    plan = checked("sanity", Plan, BLOCK)
    with one_thread():
        return Results(plan, run_all(plan, experiment_jobs(plan)), run_all(plan, reliability_jobs(plan)))


def test_the_tables_agree_with_the_controls_and_with_each_other(results):
    table = results.sanity_table()
    control = select(table, experiment="ranking", explainer="fixed-hash", metric="score")
    assert select(control, test=results.contenders)["mean"].tolist() == [1, 1, 1, 0, 0]
    # The sweep's point at the study's N is the ranking's sMPRT score.
    smprt = select(table, test="sMPRT", explainer="grad", metric="score")
    assert (
        select(smprt, experiment="samples", x=2)["mean"].item()
        == select(smprt, experiment="ranking")["mean"].item()
    )
    assert select(table, metric="explanations")["mean"].tolist() == [3, 6]
    meta = select(results.meta_table(), dataset="all", test="MPRT", perturbation="both").set_index("metric")[
        "mean"
    ]
    assert meta["mc"] == pytest.approx(meta.drop("mc").mean())


def test_strong_noise_flatters_under_mprt(results):
    assert (noise_gain(results, "MPRT") > 0.1).all()


def test_verdicts_follow_the_interval():
    # Three values with a standard deviation of 1 have a margin of 2.48.
    assert [verdict(pd.Series([-1, 0, 1]) + mean) for mean in (2.5, 2.4, -2.5)] == [
        "holds",
        "undecided",
        "does not hold",
    ]
    assert disagreement(pd.DataFrame([[1, 2, 3]]), pd.DataFrame([[1, 3, 2]]))[0] == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    ("winner", "call", "expected"),
    [("eMPRT", "EnhancedMPRT()", "holds"), ("MPRT, bottom-up", "MPRT(order='bottom-up')", "does not hold")],
)
def test_the_page_follows_the_figures(results, winner, call, expected):
    rigged = replace(
        results,
        reliability=results.reliability.assign(value=lambda table: 0.5 + 0.25 * (table.test == winner)),
    )
    text = page(rigged)
    assert f"**{winner}**, `{call}`" in text
    assert "is 0.250 [0.250, 0.250]. It is ahead of all others." in text
    assert f"| eMPRT is more reliable than MPRT | **{expected}** |" in text
    assert all(claim.values.notna().any() for claim in claims(rigged)["Layer order"])


def test_a_figure_is_byte_stable(results, tmp_path):
    paths = [tmp_path / f"{copy}.png" for copy in range(2)]
    for path in paths:
        FIGURES[0](results, path)
    assert paths[0].read_bytes() == paths[1].read_bytes()


def test_a_misspelt_parameter_is_named():
    block = BLOCK | {"common": BLOCK["common"] | {"explainers": {"grad": {}, "ig": {"step": 3}}}}
    with pytest.raises(InputError, match=r"^sanity\.common\.explainers\.ig\.step: unknown parameter$"):
        checked("sanity", Plan, block)
