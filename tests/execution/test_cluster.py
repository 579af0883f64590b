"""A Dask cluster of two processes on the loopback address."""

import os
import runpy
import signal
import sys
import threading
import time
from pathlib import Path

import pandas as pd
import pytest
import torch
from ruamel.yaml import YAML
from torch_geometric.nn import to_hetero
from zoo import audit, build, random_graph, trained

import gxbench
from gxbench.attacks.gxattack import GXAttack
from gxbench.attacks.search import Search
from gxbench.cli import main
from gxbench.explainers.grad import Grad
from gxbench.heterogeneous.training import Training

distributed = pytest.importorskip("distributed")

USER_CODE = """
import torch
from ruamel.yaml import YAML
from torch_geometric.nn import MessagePassing

class Sum(MessagePassing):
    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x[:, :2])

def model():
    return Sum()

def explainer(model, x, edge_index, target):
    return torch.rand(edge_index.shape[1]) + model(x, edge_index)[edge_index[0], 0]
"""


@pytest.fixture(scope="module")
def client():
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


def assert_same(first, second):
    assert len(first.flips)
    for table in ("targets", "flips", "edges"):
        pd.testing.assert_frame_equal(getattr(first, table), getattr(second, table), check_exact=True)


def several_batches(**options):
    return audit(*trained("syn2"), attack=GXAttack(steps=20), budget=3, targets=36, **options)


@pytest.fixture(scope="module")
def alone():
    return several_batches(workers=1)


def test_one_worker_two_workers_and_a_cluster_give_the_same_flips(client, alone):
    assert_same(alone, several_batches(workers=2))
    with distributed.get_task_stream(client) as tasks:
        assert_same(alone, several_batches(cluster=client.scheduler.address))
    assert len({task["worker"] for task in tasks.data if task["key"].startswith("run")}) == 2


@pytest.mark.parametrize("test", ["emprt", gxbench.SmoothMPRT(samples=7)])
def test_sanity_is_the_same_on_a_cluster(client, test):
    alone = gxbench.sanity(*trained("syn2"), "pgexplainer", test, workers=1)
    assert alone.equals(gxbench.sanity(*trained("syn2"), "pgexplainer", test, cluster=client))


def test_a_general_model_a_stand_in_and_a_rule_travel(client):
    call = build("gat"), random_graph(), "gradcam", GXAttack(steps=5)
    options = {"targets": 3, "allowed": lambda u, v, adding: adding}
    assert_same(audit(*call, **options), audit(*call, **options, cluster=client))


@pytest.mark.parametrize("traced", [False, True])
def test_a_heterogeneous_graph_travels(client, traced):
    data = gxbench.synhin("acm", motifs=20, features=4)
    model = to_hetero(build("sage"), data.metadata()) if traced else Training(epochs=2).fit("hgt", data)
    call = model, data, "grad", "flip"
    assert_same(audit(*call, targets=2), audit(*call, targets=2, cluster=client))


def test_the_command_sends_code_that_the_workers_cannot_import(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))  # the command adds the file's folder
    Path("mine.py").write_text(USER_CODE)
    command = ["audit", "syn1", "--model", "mine.py:model", "--explainer", "mine.py:explainer"]
    command += ["--attack", "rewire", "--targets", "3", "--sanity", "none", "--out"]
    main([*command, "here"])
    main([*command, "there", "--cluster", client.scheduler.address])
    assert_same(*map(gxbench.AuditReport.load, ("here", "there")))


def test_a_stage_gives_the_same_bytes_on_a_cluster(client, tmp_path, monkeypatch):
    root, written = Path(__file__).resolve().parents[2], []
    monkeypatch.chdir(tmp_path)
    Path("stages").symlink_to(root / "stages")
    for cluster, stages in (
        (None, ("generate", "train", "fit", "attack")),
        (client.scheduler.address, ("attack",)),
    ):
        changes = {"seeds": [0], "execution": {"workers": None, "cluster": cluster}}
        params = YAML(typ="safe").load(root / "params.yaml") | changes
        params["attack"]["steps"] = 10
        YAML().dump(params, Path("params.yaml"))
        with distributed.get_task_stream(client) as tasks:
            for stage in stages:
                monkeypatch.setattr(sys, "argv", [f"stages/paper/{stage}.py", "syn1"])
                runpy.run_path(sys.argv[0], run_name="__main__")
        written.append(Path("data/attacks/syn1.npz").read_bytes())
    # Three attacks, and the model with its graph once.
    assert sum(task["key"].startswith("Pickled") for task in tasks.data) == 4
    assert written[0] == written[1]


def test_a_workers_error_keeps_its_message(client):
    with pytest.raises(gxbench.InputError, match="one score per column"):
        audit(*trained("syn1"), lambda *_: torch.ones(1), "flip", targets=1, cluster=client)


class NoAdditions(Grad):
    def explain(self, predictor, scopes, labels, seed):
        if not predictor.graph.has(scopes.variants.flips.values).all():
            raise KeyError("an unknown edge")
        return super().explain(predictor, scopes, labels, seed)


def test_failures_on_a_cluster_are_those_of_one_machine(client):
    call = build("gcn"), random_graph(), NoAdditions(), Search(queries=8), 1, "paper"
    here, there = audit(*call), audit(*call, cluster=client)
    assert_same(here, there)
    assert set(here.flips.action) == {"remove"}
    assert here.settings["failures"]["count"] > 0
    assert here.summary == there.summary


def test_a_worker_with_other_code_is_refused(client, monkeypatch):
    monkeypatch.setattr("gxbench.execution.pickled_jobs.source_digest", lambda: "other")
    with pytest.raises(gxbench.InputError, match="another version of gxbench"):
        audit(*trained("syn1"), targets=1, cluster=client)


def test_an_address_that_is_none():
    with pytest.raises(gxbench.InputError, match="cluster: cannot reach"):
        audit(*trained("syn1"), targets=1, cluster="nonsense://127.0.0.1")


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_cluster_that_loses_a_worker_gives_the_same_flips(client, alone, tmp_path):
    processes, killed = client.run(os.getpid), []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 60
        while not killed and time.monotonic() < deadline:
            busy = [address for address, keys in client.processing().items() if keys]
            if busy and list(tmp_path.glob("*.npz")):
                os.kill(processes[busy[0]], signal.SIGKILL)
                killed.append(busy[0])
            time.sleep(0.005)

    killer = threading.Thread(target=kill_a_busy_worker)
    killer.start()
    survived = several_batches(cluster=client, checkpoint=tmp_path)
    killer.join()
    assert killed
    assert_same(survived, alone)
