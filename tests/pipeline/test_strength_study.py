"""The attack-strength study from its parameters to its page, at a tiny size."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest
from ruamel.yaml import YAML
from zoo import bench_of

from gxbench.attacks.search import Search
from gxbench.explainers.grad import Grad
from gxbench.support.errors import InputError
from gxbench.threats.threat import THREATS
from stages.strength import auroc, compare, dense, models, report
from stages.strength.settings import PARAMS, read_settings
from stages.strength.systems import System

ROOT = Path(__file__).parents[2]
SMALL = {"datasets": ["syn1"], "budget": 1, "targets": 4}
TINY = {
    "search": SMALL | {"explainers": {"paper": ["grad"], "strict": ["grad"]}},
    "rivals": SMALL | {"explainers": {"strict": ["pgexplainer"]}, "attacks": ["loss", "deduction"]},
    "models": {"dataset": "syn1", "networks": ["sgc"], "targets": 4, "pgexplainer": {"epochs": 1}},
    "auroc": {"dataset": "syn1", "seeds": [0]},
}


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["stage"])
    shutil.copy(ROOT / "params.yaml", ".")
    PARAMS.parent.mkdir(parents=True)
    shutil.copy(ROOT / PARAMS, PARAMS)


def set_parameters(changes, **blocks):
    yaml = YAML(typ="safe")
    committed = yaml.load(PARAMS)["strength"]
    changed = {name: committed[name] | change for name, change in changes.items()}
    yaml.dump({"strength": committed | changed | blocks}, PARAMS)


def test_the_page_shows_what_each_threat_model_aims_at():
    set_parameters(TINY, dense={"syn1": {"budget": 10, "targets": 2}})
    for part in ("search", "rivals"):
        compare.main(part)
    for stage in (dense, models, auroc, report):
        stage.main()
    page = Path("docs/attack-strength.md").read_text("utf-8")

    bench = bench_of("syn1", Grad(rank_by="magnitude"))
    bench.targets = System.trained("syn1", read_settings().common, 0).bench(Grad(), 4).targets
    for threat, aim in (("paper", "cosine"), ("strict", "cosine_shared")):
        rows = bench.attack(Search(), 1, THREATS[threat]).targets
        assert f"| `{threat}` | Grad | {rows[aim].mean():.3f} ± " in page
    for part, stronger, other in (("dense", "block", "all_pairs"), ("models", "gxattack", "local")):
        means = pd.read_csv(f"metrics/strength/{part}.csv").set_index("metric")["mean"]
        assert means.difference == pytest.approx(means[other] - means[stronger], abs=2e-4)
        assert f"| {means[stronger]:.3f} [" in page


@pytest.mark.parametrize(
    "change",
    [{"rivals": {"attacks": ["serch"]}}, {"search": {"targets": 0}}, {"models": {"networks": ["gta"]}}],
)
def test_a_bad_parameter_is_named(change):
    set_parameters(change)
    with pytest.raises(InputError, match=rf"^strength\.{next(iter(change))}\."):
        models.main()
