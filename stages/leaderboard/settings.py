"""The `leaderboard` block of `params.yaml`."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt, field_validator

from gxbench.support.settings import Settings
from stages.common.params import read_block


class Dataset(Settings):
    source: str  # what `gxbench.load` takes, or a SynHIN preset if `synhin` is given
    model: dict[str, Any] = Field(default_factory=dict)  # training settings
    synhin: dict[str, Any] | None = None  # the generator's settings; the model is then an HGT
    targets: PositiveInt
    attack: Literal["worst-case", "search"] = "worst-case"
    queries: PositiveInt  # per flip, the same for every explainer
    sanity: bool = True  # run the randomisation test
    embedding_layer: int = -1  # where PGExplainer reads z
    without: list[str] = Field(default_factory=list)  # entries that cannot run here, or not in time


class Leaderboard(Settings):
    seed: int = Field(ge=0)
    budgets: list[PositiveInt] = Field(min_length=1)
    ranking_budget: PositiveInt
    datasets: dict[str, Dataset]
    explainers: dict[str, dict[str, Any]]
    smoothed: list[str]
    smoothing: dict[str, Any]

    @field_validator("budgets")
    @classmethod
    def _rising(cls, budgets: list[int]) -> list[int]:
        if budgets != sorted(set(budgets)):
            raise ValueError(f"must rise, got {budgets}")
        return budgets

    @field_validator("ranking_budget")
    @classmethod
    def _among_budgets(cls, budget: int, info: Any) -> int:
        if budget not in info.data.get("budgets", [budget]):
            raise ValueError(f"must be one of the budgets, got {budget}")
        return budget

    @property
    def entries(self) -> list[str]:
        return [*self.explainers, *(f"smoothed-{name}" for name in self.smoothed)]


def read_settings() -> Leaderboard:
    return read_block("leaderboard", Leaderboard)


def rows_path(entry: str) -> Path:
    return Path("metrics", "leaderboard", f"{entry}.csv")
