"""The SynHIN paper's experiments: which model is trained on which graph, and what it scores."""

from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import Annotated, NamedTuple, Self

import pandas as pd
from pydantic import Field, model_validator

from gxbench.api.synhin import synhin
from gxbench.datasets.synhin.generate import MAX_MOTIFS
from gxbench.datasets.synhin.presets import preset
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import ONE_MACHINE, Executor
from gxbench.heterogeneous.scores import evaluate
from gxbench.heterogeneous.training import BASELINE, MODELS, Training
from gxbench.support.settings import Settings

Threshold = Annotated[float, Field(ge=0, le=1)]
Motifs = Annotated[int, Field(ge=2, le=MAX_MOTIFS)]
Distance = Annotated[float, Field(ge=0)]


class GraphRecipe(NamedTuple):
    """The arguments of `synhin` that the study varies."""

    reference: str
    motifs: int
    in_cluster: float
    out_cluster: float
    centre_distance: float


class Base(Settings):
    """The graph that each sweep changes one thing of."""

    reference: str
    motifs: Motifs
    in_cluster: Threshold
    out_cluster: Threshold
    centre_distance: Distance


class GraphSweeps(Settings):
    reference: list[str] = Field(min_length=1)
    motifs: list[Motifs] = Field(min_length=1)
    in_cluster: list[Threshold] = Field(min_length=1)
    out_cluster: list[Threshold] = Field(min_length=1)
    centre_distance: list[Distance] = Field(min_length=1)


class Drawings(Settings):
    motifs: int = Field(ge=2, le=500)
    thresholds: list[Annotated[list[Threshold], Field(min_length=2, max_length=2)]] = Field(min_length=1)


class Study(Settings):
    """The `synhin` block of `params.yaml`."""

    seeds: list[Annotated[int, Field(ge=0)]] = Field(min_length=1)
    base: Base
    sweeps: GraphSweeps
    training: Training
    drawings: Drawings

    @model_validator(mode="after")
    def _check(self) -> Self:
        for name in (self.base.reference, *self.sweeps.reference):
            preset(name)
        if min(self.sweeps.in_cluster) >= max(self.sweeps.out_cluster):
            raise ValueError("the grid is empty: it needs an in_cluster threshold below an out_cluster one")
        return self

    def plan(self) -> pd.DataFrame:
        """One row for each sweep, graph and model. GraphSweeps overlap, so a graph can come more than once."""
        return pd.DataFrame(
            {"sweep": sweep, **graph._asdict(), "model": model}
            for sweep, graph in self._graphs()
            for model in (("hgt", BASELINE) if sweep == "grid" else MODELS)
        )

    def run(self, executor: Executor = ONE_MACHINE) -> pd.DataFrame:
        """Test scores for each distinct graph, model and seed. The seed draws both graph and model."""
        cases = self.plan().groupby(list(GraphRecipe._fields), sort=False)["model"].unique()
        jobs = [
            (GraphRecipe(*values), list(models), seed)
            for (values, models), seed in product(cases.items(), self.seeds)
        ]
        parts = executor.map(
            partial(_scores, self.training), jobs, "graphs", thread_safe=False, processes=True
        )
        return pd.concat([part["scores"] for part in parts], ignore_index=True)

    def _graphs(self) -> Iterator[tuple[str, GraphRecipe]]:
        base, sweeps = GraphRecipe(**dict(self.base)), self.sweeps
        for inner, outer in product(sweeps.in_cluster, sweeps.out_cluster):
            if inner < outer:
                cell = base._replace(in_cluster=inner, out_cluster=outer)
                yield "grid", cell
                # The grid's last column and first row are the only ones that span a threshold's range.
                if outer == max(sweeps.out_cluster):
                    yield "in_cluster", cell
                if inner == min(sweeps.in_cluster):
                    yield "out_cluster", cell
        for name in ("reference", "motifs", "centre_distance"):
            for value in getattr(sweeps, name):
                yield name, base._replace(**{name: value})


def _scores(training: Training, job: tuple[GraphRecipe, list[str], int]) -> Tables:
    graph, models, seed = job
    data = synhin(**graph._asdict(), seed=seed)
    rows = [
        {**graph._asdict(), "model": model, "seed": seed, **evaluate(training.fit(model, data, seed), data)}
        for model in models
    ]
    return {"scores": pd.DataFrame(rows)}
