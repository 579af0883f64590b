"""Every feature: its call in each interface, and what it is timed against."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import baselines
import peers
from captum.attr import FeatureAblation, ShapleyValueSampling
from cases import MOTIFS, SEED, Case
from removal_peers import by_removal
from timing import loop_seconds, seconds
from torch_geometric.io import read_planetoid_data

import gxbench
from gxbench.heterogeneous import training as heterogeneous
from gxbench.models.classifier import Training

HGT_EPOCHS = 5


class Rival(NamedTuple):
    name: str
    seconds: Callable[[Case], float]
    is_peer: bool = True  # False for a baseline, which does other work or is our own code
    large: bool = True  # can it run on the large input?


class Feature(NamedTuple):
    name: str
    api: Callable[[Case], object]
    rival: Rival
    command: Callable[[Case], list[Any]] | None = None
    stage: str | None = None
    prepare: Callable[[Case], object] = lambda case: case.model  # makes the inputs, outside the timing


def _command(verb: str, case: Case, explainer: str, every: int, *options: Any) -> list[Any]:
    chosen = ["--explainer", explainer, "--targets", len(case.targets(every)), "--device", case.device]
    return [verb, case.graph_file, *case.model_options, *chosen, *options]


def _least_audit(graph: object, *model_options: str) -> list[Any]:
    least = ["--explainer", "random", "--attack", "flip", "--targets", 1, "--sanity", "none"]
    return ["audit", graph, *model_options, *least]


def _explainer(name: str, rival: Rival) -> Feature:
    return Feature(
        name,
        lambda case: gxbench.explain_many(case.model, case.data, None, name, device=case.device),
        rival,
        lambda case: _command(
            "audit", case, name, 1, "--attack", "flip", "--threat", "paper", "--sanity", "none"
        ),
        "fit@graph" if name == "pgexplainer" else f"transfer@{name}",
    )


def _attack(
    name: str, stage: str | None, budget: int = 15, every: int = 1, rival: Rival | None = None
) -> Feature:
    def audit(case: Case) -> object:
        targets = case.targets(every)
        return gxbench.audit(
            case.model,
            case.data,
            attack=name,
            budget=budget,
            threat="paper",
            targets=targets,
            sanity=None,
            device=case.device,
        )

    options = "--attack", name, "--budget", budget, "--threat", "paper", "--sanity", "none"
    rival = rival or Rival(
        "a target at a time", partial(baselines.unbatched_attack, name, budget, every), False
    )
    return Feature(
        name, audit, rival, lambda case: _command("audit", case, "pgexplainer", every, *options), stage
    )


def _captum_by_removal(method: type) -> Rival:
    return Rival(
        "Captum",
        lambda case: loop_seconds(partial(by_removal, method, case.model, case.data), case.targets()),
    )


def _test(name: str) -> Feature:
    return Feature(
        name,
        lambda case: gxbench.sanity(case.model, case.data, "grad", name, device=case.device),
        Rival("Captum", partial(peers.captum_test, name)),
        lambda case: _command("sanity", case, "grad", 1, "--test", name),
    )


def _reader(name: str, kind: str, rival: Rival) -> Feature:
    return Feature(
        f"read {name}",
        lambda case: gxbench.load(case.file(kind)),
        rival,
        lambda case: _least_audit(case.file(kind), *case.untrained_options),
        prepare=lambda case: case.file(kind),
    )


FEATURES = [
    Feature(
        "ShapeGGen",
        lambda case: case.generator.generate(SEED),
        Rival("a random NetworkX graph", baselines.random_networkx_graph, False),
        lambda case: ["generate", "syn3"] if case.times == 1 else [],
        "generate@graph",
    ),
    Feature(
        "SynHIN",
        lambda case: gxbench.synhin("imdb", motifs=MOTIFS * case.times, seed=SEED),
        Rival("PyG's random graph", baselines.random_heterogeneous_graph, False),
        lambda case: ["generate", "imdb", "--motifs", MOTIFS * case.times],
    ),
    Feature(
        "train a GCN",
        lambda case: Training().gcn(case.data, 0),
        Rival("PyG", peers.pyg_gcn),
        lambda case: _least_audit(case.graph_file),
        "train@graph",
    ),
    Feature(
        "train an HGT",
        lambda case: heterogeneous.Training(epochs=HGT_EPOCHS).fit("hgt", case.heterogeneous),
        Rival("PyG", partial(peers.pyg_hgt, HGT_EPOCHS)),
        prepare=lambda case: case.heterogeneous,
    ),
    *(
        _explainer(name, Rival("Captum", partial(peers.captum, name)))
        for name in ("grad", "guidedbp", "gradcam", "ig")
    ),
    *(
        _explainer(name, Rival("PyG", partial(peers.pyg_explainer, name)))
        for name in ("gnnexplainer", "pgexplainer", "pgm", "random")
    ),
    _explainer("subgraphx", Rival("a graph at a time", baselines.unbatched_subgraphx, False)),
    _explainer("occlusion", _captum_by_removal(FeatureAblation))._replace(stage=None),
    _explainer("shapley", _captum_by_removal(ShapleyValueSampling))._replace(stage=None),
    _explainer("refined", _captum_by_removal(ShapleyValueSampling)._replace(is_peer=False))._replace(
        stage=None
    ),
    Feature(
        "faithfulness",
        lambda case: gxbench.faithfulness(case.model, case.data, "ig", device=case.device),
        Rival("a target at a time", baselines.unbatched_faithfulness, False),
    ),
    Feature(
        "mislead",
        lambda case: gxbench.audit(
            case.model, case.data, "ig", targets=case.targets(16), sanity=None, device=case.device
        ),
        Rival("a target at a time", baselines.unbatched_mislead, False),
        lambda case: _command("audit", case, "ig", 16, "--sanity", "none"),
    ),
    _attack("gxattack", "attack@graph", rival=Rival("PyG's PRBCD", peers.prbcd)),
    _attack("gxattack", None, rival=Rival("dense autograd", peers.dense_gxattack, large=False))._replace(
        command=None
    ),
    _attack("flip", "baselines@graph"),
    _attack("rewire", None),
    _attack("local", None),
    *(_attack(name, None, 3) for name in ("loss", "deduction")),
    *(_attack(name, None, 3, every=4) for name in ("search", "worst-case")),
    *map(_test, ("mprt", "smprt", "emprt")),
    _reader(".npz", "npz", Rival("numpy.load", baselines.numpy_load, False)),
    _reader("CSV", "csv", Rival("pandas", partial(baselines.pandas_read, "csv"), False)),
    _reader("Parquet", "parquet", Rival("pandas", partial(baselines.pandas_read, "parquet"), False)),
    _reader(
        "Planetoid",
        "planetoid",
        Rival("PyG", lambda case: seconds(lambda: read_planetoid_data(case.file("planetoid"), "made"))),
    ),
    _reader("GraphXAI", "pth", Rival("unzipping it", baselines.unzip, False)),
    Feature(
        "report",
        lambda case: case.report.save(case.folder / "report"),
        Rival("its tables' to_csv", baselines.tables_to_csv, False),
        lambda case: ["compare", *case.saved_audits],
        "tabulate",
        lambda case: case.report,
    ),
]
