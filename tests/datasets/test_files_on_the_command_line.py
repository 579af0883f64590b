"""Commands on users' files: graphs of every kind, and weights inside checkpoints."""

import argparse
import shlex
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
import torch
from torch_geometric.data import Data
from torch_geometric.nn import GCN
from torch_geometric.utils import to_undirected

import gxbench
from gxbench import InputError, cli
from gxbench.cli._models import match_precision
from gxbench.cli._user_code import user_object
from gxbench.cli._weights import load_weights

QUICK = "--explainer grad --attack local --threat paper --sanity none --budget 1 --workers 1 --targets 3"
MINE = """
from torch import nn
from torch_geometric.nn import GCN, SAGEConv

class Residual(nn.Module):
    def __init__(self, features):
        super().__init__()
        self.embed, self.head = nn.Linear(features, 8), nn.Linear(8, 1)
        self.norms = nn.ModuleList(nn.LayerNorm(8) for _ in range(2))
        self.convs = nn.ModuleList(SAGEConv(8, 8) for _ in range(2))

    def forward(self, x, edge_index):
        h = self.embed(x)
        for norm, conv in zip(self.norms, self.convs):
            h = h + conv(norm(h), edge_index).relu()
        return self.head(h).squeeze(1)

def residual(data): return Residual(data.num_features)
def half(data): return GCN(data.num_features, 4, 2, 2).half()
"""


class AttributeDict(dict):
    """Like Lightning's class for hyper-parameters."""


class Touches:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


class Runs:
    def __reduce__(self):
        return subprocess.call, (["touch", "ran"],)


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("mine.py").write_text(MINE)
    torch.manual_seed(0)


def run(line):
    cli.main(shlex.split(line))


def audited(line):
    run(f"audit {line} {QUICK} --out out")
    return gxbench.AuditReport.load("out").targets


def ring(header, labels):
    Path("graph").mkdir()
    rows = [f"{node},{label},{node / 10}" for node, label in enumerate(labels)]
    Path("graph/nodes.csv").write_text("\n".join([header, *rows]))
    Path("graph/edges.csv").write_text(
        "".join(f"{node} {(node + 1) % len(rows)}\n" for node in range(len(rows)))
    )


def prefixed(prefix, state):
    return {prefix + name: value for name, value in state.items()}


def lightning(state):
    settings = AttributeDict(
        rate=np.float64(0.1), folder=Path("logs"), options=argparse.Namespace(act=torch.relu)
    )
    return {
        "epoch": 3,
        "pytorch-lightning_version": "2.5.0",
        "state_dict": prefixed("model.", state) | {"criterion.pos_weight": torch.ones(1)},
        "callbacks": {"ModelCheckpoint{'monitor': 'val'}": {"best_model_score": torch.tensor(0.9)}},
        "optimizer_states": [{"state": defaultdict(dict, {0: {"step": torch.tensor(3.0)}})}],
        "hyper_parameters": settings,
    }


CHECKPOINTS = {
    "Lightning": lightning,
    "Lightning, compiled": lambda state: lightning(prefixed("_orig_mod.", state)),
    "compiled": lambda state: prefixed("_orig_mod.", state),
    "compiled in parts": lambda state: {
        n.replace("convs.0.", "convs.0._orig_mod."): v for n, v in state.items()
    },
    "DataParallel": lambda state: prefixed("module.", state),
    "PyTorch's tutorial": lambda state: {"epoch": 1, "model_state_dict": state, "loss": torch.tensor(0.1)},
    "with an object": lambda state: {"net": state, "train_mask": torch.ones(3), "hook": Touches()},
}


@pytest.mark.parametrize("wrap", CHECKPOINTS.values(), ids=CHECKPOINTS)
def test_weights_inside_a_checkpoint(wrap):
    trained, model = GCN(2, 4, 2, 2), GCN(2, 4, 2, 2)
    torch.save(wrap(trained.state_dict()), "model.ckpt")
    load_weights(model, Path("model.ckpt"))
    torch.testing.assert_close(model.state_dict(), trained.state_dict(), rtol=0, atol=0)
    assert not Path("ran").exists()


def test_weights_for_a_compiled_model_in_the_old_format():
    trained, model = GCN(2, 4, 2, 2), torch.nn.ModuleDict({"_orig_mod": GCN(2, 4, 2, 2)})
    torch.save(trained.state_dict(), "model.pt", _use_new_zipfile_serialization=False)
    load_weights(model, Path("model.pt"))
    torch.testing.assert_close(model["_orig_mod"].state_dict(), trained.state_dict(), rtol=0, atol=0)


@pytest.mark.parametrize(
    ("beside", "message"),
    [
        (lambda state: prefixed("ema.", state), "under both 'state_dict.model.' and 'state_dict.ema.'"),
        (
            lambda _: {"head.weight": torch.ones(2, 2)},
            "the model has no 'state_dict.head.weight'.*--weights-prefix",
        ),
        (lambda _: {"mean": torch.ones(2)}, "the model has no 'state_dict.mean'"),
    ],
)
def test_a_checkpoint_of_another_model_needs_the_prefix(beside, message):
    trained, model = GCN(2, 4, 2, 2), GCN(2, 4, 2, 2)
    torch.save(
        {"state_dict": prefixed("model.", trained.state_dict()) | beside(model.state_dict())}, "model.ckpt"
    )
    with pytest.raises(InputError, match=message):
        load_weights(model, Path("model.ckpt"))
    load_weights(model, Path("model.ckpt"), "state_dict.model")
    torch.testing.assert_close(model.state_dict(), trained.state_dict(), rtol=0, atol=0)


def test_a_deeper_models_weights_and_code_are_refused():
    torch.save(lightning(GCN(2, 2, 3, 2).state_dict()), "model.ckpt")
    for prefix in (None, "state_dict.model"):
        with pytest.raises(
            InputError, match=r"the model has no 'state_dict\.model\.convs\.2\.bias' and 1 more$"
        ):
            load_weights(GCN(2, 2, 2, 2), Path("model.ckpt"), prefix)
    torch.save({"state_dict": GCN(2, 2, 2, 2).state_dict(), "hook": Runs()}, "model.ckpt")
    with pytest.raises(InputError, match=r"it would run '\w+\.call'"):
        load_weights(GCN(2, 2, 2, 2), Path("model.ckpt"))
    assert not Path("ran").exists()


def test_minesweeper_with_a_one_logit_model_from_lightning(reference_data, capsys):
    path = reference_data / "heterophilous/minesweeper.npz"
    arrays = {name: torch.tensor(array) for name, array in np.load(path).items()}
    model = user_object("--model", "mine.py:Residual")(7)
    torch.save(lightning(model.state_dict()), "model.ckpt")
    rows = audited(f"{path} --model mine.py:residual --weights model.ckpt --mask test_mask --split 2")
    logits = model(arrays["node_features"], to_undirected(arrays["edges"].T)).detach()
    np.testing.assert_allclose(rows.prob_clean, logits.abs().sigmoid()[rows.target.tolist()], atol=1e-5)
    assert len(rows) == 3 and arrays["test_masks"][2, rows.target.tolist()].all()
    assert "label = node_labels (2 classes)" in capsys.readouterr().out


def test_features_take_the_form_that_the_model_needs():
    def matched(model, x):
        match_precision(data := Data(x, edge_weight=torch.ones(1), edge_type=torch.tensor([1])), model)
        return data.x.dtype, data.edge_weight.dtype, data.edge_type.dtype

    tokens, embedding = torch.tensor([[0.0], [2.0]]), torch.nn.Embedding(3, 4)
    assert matched(GCN(1, 4, 2).half(), tokens) == (torch.float16, torch.float16, torch.int64)
    assert matched(GCN(1, 4, 2), tokens.double())[0] == torch.float32
    assert matched(torch.nn.Sequential(embedding, GCN(4, 4, 2)), tokens)[0] == torch.int64
    assert matched(torch.nn.Sequential(embedding, GCN(1, 4, 2)), tokens)[0] == torch.float32


def test_a_half_precision_model_on_a_float32_file():
    ring("id,label,f", [0, 1] * 10)
    data = gxbench.load("graph")
    model = user_object("--model", "mine.py:half")(data)
    torch.save(model.state_dict(), "half.pt")
    rows = audited("graph --model mine.py:half --weights half.pt")
    expected = model(data.x.half(), data.edge_index).detach().float().softmax(1).max(1).values
    np.testing.assert_allclose(rows.prob_clean, expected[rows.target.tolist()], atol=2e-3)


def test_the_label_option_and_the_message_that_names_it(capsys):
    ring("id,fraud,f", [-1] * 10 + [1] * 10)
    with pytest.raises(SystemExit, match=r"no labels.*--label COLUMN"):
        audited("graph")
    assert audited("graph --label fraud --predicted-class=-1").label_clean.tolist() == [0] * 3
    assert "id = id; label = fraud (2 classes); features = f." in capsys.readouterr().out


def test_training_on_one_class_is_refused():
    ring("id,label,f", [0] * 10 + [-1] * 10)
    with pytest.raises(SystemExit, match="training nodes are of one class"):
        audited("graph")


def test_the_default_model_on_a_saved_graph_with_more_attributes():
    data = gxbench.load("syn1")
    masks = {name: torch.stack([data[name], ~data[name]], 1) for name in ("train_mask", "test_mask")}
    data.update({**masks, "x": data.x.double(), "times": torch.rand(data.num_edges)})
    torch.save(data, "graph.pt")
    assert not data.test_mask[audited("graph.pt --mask test_mask --split 1").target.tolist(), 0].any()


def test_every_command_takes_a_generated_heterogeneous_graph(capsys):
    run("generate acm --motifs 12 --out graph.npz")
    rows = audited("graph.npz --mask test_mask")
    assert gxbench.load("graph.npz")["paper"].test_mask[rows.target.tolist()].tolist() == [True] * 3
    assert "Trained the default HGT: accuracy" in capsys.readouterr().out
    run(f"compare graph.npz {QUICK} --explainer random --out compared")
    assert "| random" in Path("compared/comparison.md").read_text("utf-8")
    run("sanity graph.npz --explainer grad --test mprt --ids 0 1 --workers 1 --out checked")
    assert len(Path("checked/targets.csv").read_text().splitlines()) == 3
