"""The runs' records, and their means over runs as tidy tables."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from stages.common.markdown import select
from stages.common.statistics import estimates
from stages.sanity.plan import Plan

CONTROLS = ["random", "fixed-hash"]
RUN = ["dataset", "model", "seed"]


@dataclass(frozen=True, eq=False)
class Results:
    plan: Plan
    experiments: pd.DataFrame
    reliability: pd.DataFrame

    @property
    def explainers(self) -> list[str]:
        """Those that take part in every experiment."""
        return [explainer.name for explainer in self.plan.common.explainers.chosen()]

    @property
    def contenders(self) -> list[str]:
        return list(self.plan.common.tests())

    def records(self, experiment: str, metric: str, **keys: Any) -> pd.DataFrame:
        return select(self.experiments, experiment=experiment, metric=metric, **keys)

    def ranking(self, test: str) -> pd.DataFrame:
        """Scores of [runs, explainers], without the controls."""
        scores = self.records("ranking", "score", test=test)
        return per_run(scores[~scores.explainer.isin(CONTROLS)], "explainer")

    def criterion(self, *metrics: str) -> pd.DataFrame:
        """The mean of these criteria over both kinds of perturbation, for [runs, tests]."""
        return per_run(select(self.reliability, metric=list(metrics)), "test")

    def with_and_without_noise(self, test: str) -> pd.DataFrame:
        keys = {"test": test, "explainer": self.explainers}
        return pd.concat([self.records(name, "score", **keys) for name in ("ranking", "added_noise")])

    def sanity_table(self) -> pd.DataFrame:
        return over_runs(self.experiments, ["experiment", "dataset", "model", "test", "explainer", "x"])

    def meta_table(self) -> pd.DataFrame:
        """With the perturbation "both", their mean, and the dataset and model "all", over every run."""
        both = self.reliability.groupby([*RUN, "test", "metric"], sort=False).value.mean().reset_index()
        runs = pd.concat([self.reliability, both.assign(perturbation="both")])
        runs = pd.concat([runs, runs.assign(dataset="all", model="all")])
        return over_runs(runs, ["dataset", "model", "test", "perturbation"])


def per_run(records: pd.DataFrame, columns: str) -> pd.DataFrame:
    """A row per run and a column per value of `columns`, averaged over whatever else varies."""
    return records.pivot_table("value", RUN, columns, sort=False)


def over_runs(records: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """The keys, then metric, mean, std and the ends of the mean's 95% interval."""
    named = records.rename(columns={"metric": "measured"})
    table = estimates(named, [*keys, "measured"], ["value"])
    return table.drop(columns="metric").rename(columns={"measured": "metric"})
