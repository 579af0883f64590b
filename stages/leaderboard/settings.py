"""The `leaderboard` block of `params.yaml`, and where its stages write."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, PositiveInt, model_validator

from gxbench.support.settings import Settings
from stages.common.params import read_block

RESULTS = Path("metrics", "leaderboard")
CERTIFICATES = RESULTS / "attack" / "certificates.csv"
FLOOR = -1.0  # the lowest faithfulness, which is what no explanation gets after the attack


class Task(Settings):
    source: str  # what `gxbench.load` takes, or a SynHIN preset if `synhin` is given
    file: str | None = None  # its place in the folder of reference data
    synhin: dict[str, Any] | None = None  # the generator's settings
    model: Literal["gcn", "gat", "sage", "gae", "hgt", "gine"]
    training: dict[str, Any] = Field(default_factory=dict)
    embedding_layer: int = -1  # where PGExplainer reads z

    @property
    def of_molecules(self) -> bool:
        return self.model == "gine"


class Sample(Settings):
    seed: int = Field(ge=0)
    models: int = Field(ge=2)
    targets: int = Field(ge=2)


class Convergence(Settings):
    factor: int = Field(ge=2)  # times the default queries
    targets: int = Field(ge=2)  # the first of each task's, which are in random order


class Effort(Settings):
    budget: PositiveInt
    pass_mark: float = Field(gt=0, lt=1)
    reduction: PositiveInt
    dear: PositiveInt  # model evaluations of one explanation
    convergence: Convergence


class Case(Settings):
    """The edits that a task's certificates try."""

    targets: PositiveInt
    budget: PositiveInt
    only_deletions: bool = False


class Leaderboard(Settings):
    sample: Sample
    effort: Effort
    tasks: dict[str, Task] = Field(min_length=1)
    explainers: dict[str, dict[str, Any]]
    model_free: list[str]
    published: list[str]
    smoothed: list[str]
    smoothing: dict[str, Any]
    certificates: dict[str, Case] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _names_are_known(self) -> Self:
        lists = {"model_free": self.model_free, "published": self.published, "smoothed": self.smoothed}
        for key, names in lists.items():
            if unknown := [name for name in names if name not in self.entries]:
                raise ValueError(f"{key}: {unknown[0]!r} is not among the explainers")
        if unknown := [name for name in self.certificates if name not in self.tasks]:
            raise ValueError(f"certificates: {unknown[0]!r} is not among the tasks")
        return self

    @property
    def entries(self) -> list[str]:
        return [*self.explainers, *map(smoothed_name, self.smoothed)]


def read_settings() -> Leaderboard:
    return read_block("leaderboard", Leaderboard)


def smoothed_name(explainer: str) -> str:
    return f"smoothed-{explainer}"


def rows_path(entry: str) -> Path:
    return RESULTS / f"{entry}.csv"


def models_path(task: str) -> Path:
    return RESULTS / "models" / f"{task}.csv"
