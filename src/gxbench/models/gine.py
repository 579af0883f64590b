"""The default model of whole graphs: a small GINE (Hu et al., 2020) with sum pooling, and its training."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import Field
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch_geometric.data import Batch, Data
from torch_geometric.nn import GINEConv, global_add_pool
from torch_geometric.utils.smiles import e_map, x_map

from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.progress import counted
from gxbench.support.seeds import derive, seeded_globals, uniform
from gxbench.support.settings import Settings

HELD_OUT_SHARE = 0.2
_MIN_BATCHES = 100  # collating costs as much as a step, so the steps go round a pool of batches
_INPUTS = ("x", "edge_index", "edge_attr")


class Categories(nn.Module):
    """The sum of an embedding for each of some columns of whole numbers."""

    def __init__(self, sizes: dict[int, int], width: int) -> None:
        super().__init__()
        self.columns = list(sizes)
        self.tables = nn.ModuleList(nn.Embedding(size, width) for size in sizes.values())

    def forward(self, rows: Tensor) -> Tensor:
        first, *others = (
            table(rows[:, column]) for column, table in zip(self.columns, self.tables, strict=True)
        )
        return sum(others, first)


class GINE(nn.Module):
    """Gives a logit for each class, or the one value of a regression, for each graph."""

    shift: Tensor
    scale: Tensor

    def __init__(
        self, nodes: nn.Module, edges: nn.Module | None, width: int, layers: int, outputs: int
    ) -> None:
        super().__init__()
        self.nodes, self.edges = nodes, edges
        # With eps = -1 the first layer skips a node's own row, so a node counts only through its edges.
        self.convs = nn.ModuleList(
            GINEConv(_mlp(width, width), 0 if layer else -1) for layer in range(layers)
        )
        self.head = _mlp(width, outputs)
        self.register_buffer("shift", torch.zeros(()))
        self.register_buffer("scale", torch.ones(()))

    def forward(
        self, x: Tensor, edge_index: Tensor, edge_attr: Tensor | None = None, batch: Tensor | None = None
    ) -> Tensor:
        x = self.nodes(x)
        edges = x.new_zeros(edge_index.shape[1], x.shape[1]) if self.edges is None else self.edges(edge_attr)
        for conv in self.convs:
            x = conv(x, edge_index, edges).relu()
        return self.head(global_add_pool(x, batch)) * self.scale + self.shift


def _mlp(width: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, outputs))


@contextmanager
def _normalised(model: GINE) -> Iterator[None]:
    """Batch normalisation, without which training often stalls. It is then folded into the linear layers."""
    mlps: list[Any] = [*(conv.nn for conv in model.convs), model.head]
    for mlp in mlps:
        mlp.insert(1, nn.BatchNorm1d(mlp[0].out_features))
    model.train()
    yield
    model.eval()
    for mlp in mlps:
        mlp[0] = nn.utils.fuse_linear_bn_eval(mlp[0], mlp.pop(1))


class Score(NamedTuple):
    metric: str  # "AUROC" for two classes, "accuracy" for more, "RMSE" for a regression
    value: float
    graphs: int

    def __str__(self) -> str:
        if not self.graphs:
            return "no labelled graph is held out to test it on"
        return f"{self.metric} {self.value:.3f} on {self.graphs:,} held-out graphs"


class Trained(NamedTuple):
    model: GINE
    held_out: list[int]  # places in the list of graphs
    score: Score


class GineTraining(Settings):
    """Adam on batches of graphs, with a learning rate that rises and falls once."""

    layers: int = Field(default=3, ge=1, le=16)
    width: int = Field(default=32, ge=1, le=4096)
    steps: int = Field(default=1200, ge=20)
    batch_size: int = Field(default=32, ge=4)
    learning_rate: float = Field(default=0.005, gt=0)
    weight_decay: float = Field(default=0.01, ge=0)

    def untrained(self, graphs: Sequence[Data], seed: int = 0) -> GINE:
        y, first = labels_of(graphs), graphs[0]
        with seeded_globals(derive(seed, "gine")):
            if "smiles" in first and not first.x.is_floating_point() and first.x.shape[1:] == (len(x_map),):
                # PyG's other columns, such as "is aromatic", tell an atom what only its bonds should.
                nodes: nn.Module = Categories(_sizes(x_map, "atomic_num", "formal_charge"), self.width)
                edges: nn.Module | None = Categories(_sizes(e_map, "bond_type"), self.width)
            else:
                nodes, edges = self._encoder(graphs, "x"), None
                if "edge_attr" in first:
                    edges = self._encoder(graphs, "edge_attr")
            outputs = 1 if y.is_floating_point() else max(2, int(y.max()) + 1)
            return GINE(nodes, edges, self.width, self.layers, outputs).eval()

    def fit(self, graphs: Sequence[Data], seed: int = 0) -> GINE:
        """Trained on the labelled graphs that `split` does not hold out."""
        y, rows, model = labels_of(graphs), split(graphs, seed)[0], self.untrained(graphs, seed)
        if len(y[rows].unique()) < 2:
            raise InputError(
                f"the {len(rows):,} labelled training graphs do not have two different labels, so a model cannot "
                "learn from them; check the labels and the split"
            )
        if y.is_floating_point():
            model.shift, model.scale = y[rows].mean(), y[rows].std()
        generator, batches = np.random.default_rng(derive(seed, "gine", "batches")), list[Tensor]()
        while len(batches) < _MIN_BATCHES:
            batches += torch.from_numpy(generator.permutation(rows)).tensor_split(
                -(-len(rows) // self.batch_size)
            )
        pool = [(_inputs(graphs, batch.tolist()), y[batch]) for batch in batches[: self.steps]]
        with one_thread(), torch.enable_grad(), _normalised(model):
            self._descend(model, pool)
        return model

    def _descend(self, model: GINE, pool: list[tuple[dict[str, Tensor], Tensor]]) -> None:
        optimiser = torch.optim.AdamW(model.parameters(), weight_decay=self.weight_decay, fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(
            optimiser, self.learning_rate, self.steps, pct_start=0.1
        )
        for step in counted("training", self.steps, "steps"):
            inputs, y = pool[step % len(pool)]
            if y.is_floating_point():
                loss = ((model(**inputs)[:, 0] - y) / model.scale).square().mean()
            else:
                loss = nn.functional.cross_entropy(model(**inputs), y)
            loss.backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0, foreach=True)
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()

    def _encoder(self, graphs: Sequence[Data], name: str) -> nn.Module:
        values = torch.cat([graph[name] for graph in graphs])
        if values.dim() == 2 and values.dtype == torch.float32:
            return nn.Linear(values.shape[1], self.width)
        if values.dim() == 2 and values.dtype == torch.int64 and len(values) and values.min() >= 0:
            return Categories(dict(enumerate((values.amax(0) + 1).tolist())), self.width)
        raise InputError(
            f"the default GINE takes {name} as columns of float32, or of int64 categories from 0, "
            f"got {values.dtype} of shape {list(graphs[0][name].shape)}"
        )


def train_gine(graphs: Sequence[Data], seed: int = 0, training: GineTraining | None = None) -> Trained:
    """A classifier if `y` holds whole numbers, and else a regression."""
    model = (training or GineTraining()).fit(graphs, seed)
    return Trained(model, split(graphs, seed)[1].tolist(), held_out_score(model, graphs, seed))


def labels_of(graphs: Sequence[Data]) -> Tensor:
    if not len(graphs) or any(graph.y is None for graph in graphs):
        raise InputError(
            "the graphs have no labels, so a model cannot be trained on them; name their column with "
            "--label COLUMN, or give a model"
        )
    y = torch.cat([torch.as_tensor(graph.y).flatten() for graph in graphs])
    if len(y) != len(graphs):
        raise InputError("the default GINE takes one label a graph, and y has several; give a model")
    return y.float() if y.is_floating_point() else y.long()


def split(graphs: Sequence[Data], seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """The places of the labelled graphs to train on and to test on: the file's split, or else a seeded fifth."""
    y, masks = labels_of(graphs), getattr(graphs, "masks", {})
    labelled = (~y.isnan() if y.is_floating_point() else y >= 0).numpy()
    if "train_mask" in masks or "test_mask" in masks:
        train = masks["train_mask"] if "train_mask" in masks else ~masks["test_mask"]
        return np.flatnonzero(labelled & train), np.flatnonzero(
            labelled & ~train & masks.get("test_mask", True)
        )
    rows = np.flatnonzero(labelled)
    rows, cut = rows[uniform(derive(seed, "held out"), rows).argsort()], int(HELD_OUT_SHARE * len(rows))
    return np.sort(rows[cut:]), np.sort(rows[:cut])


@torch.no_grad()
def held_out_score(model: nn.Module, graphs: Sequence[Data], seed: int = 0) -> Score:
    rows = torch.from_numpy(split(graphs, seed)[1])
    if not len(rows):
        return Score("", np.nan, 0)
    y = labels_of(graphs)[rows]
    output = torch.cat([model(**_inputs(graphs, part.tolist())) for part in rows.split(1000)])
    if y.is_floating_point():
        return Score("RMSE", float((output[:, 0] - y).square().mean().sqrt()), len(rows))
    if output.shape[1] == len(y.unique()) == 2:
        return Score("AUROC", float(roc_auc_score(y, output[:, 1] - output[:, 0])), len(rows))
    return Score("accuracy", float((output.argmax(1) == y).double().mean()), len(rows))


def _sizes(values: dict[str, list], *names: str) -> dict[int, int]:
    return {list(values).index(name): len(values[name]) for name in names}


def _inputs(graphs: Sequence[Data], rows: list[int]) -> dict[str, Tensor]:
    names = [name for name in _INPUTS if name in graphs[0]]
    batch = Batch.from_data_list([Data(**{name: graphs[row][name] for name in names}) for row in rows])
    return {name: batch[name] for name in (*names, "batch")}
