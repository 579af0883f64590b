"""The entries' rows, and the estimates and ranks that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from stages.leaderboard.intervals import Estimate, estimate
from stages.leaderboard.settings import FLOOR, Leaderboard, rows_path

CLEAN, ROBUST, LONGER = "faithfulness_clean", "faithfulness_attacked", "faithfulness_longer"
METRICS = (CLEAN, ROBUST, "robust_fidelity", "cosine_shared", "auroc", "agreement")
OVERALL = "overall"


@dataclass(frozen=True, eq=False)
class Results:
    """Where a method takes a `task`, that may be `OVERALL`."""

    settings: Leaderboard
    rows: pd.DataFrame

    @classmethod
    def read(cls, settings: Leaderboard) -> "Results":
        """Of the entries that have run, so that a run in progress can be looked at."""
        finished = [entry for entry in settings.entries if rows_path(entry).exists()]
        return cls(
            settings, pd.concat([pd.read_csv(rows_path(each)).assign(explainer=each) for each in finished])
        )

    @cached_property
    def entries(self) -> list[str]:
        return self.rows.explainer.unique().tolist()

    @cached_property
    def cells(self) -> dict[tuple[str, str], pd.DataFrame]:
        """By entry and task, those that the method allows."""
        ran = self.rows[self.rows.effort != "none"].sort_values(["model", "target"])
        return {key: cell for key, cell in ran.groupby(["explainer", "task"])}  # noqa: C416

    def tasks(self, task: str, *entries: str) -> list[str]:
        """Those that `task` stands for and that all of `entries` ran on."""
        names = self.settings.tasks if task == OVERALL else [task]
        return [name for name in names if all((entry, name) in self.cells for entry in entries)]

    def values(self, entry: str, task: str, metric: str) -> np.ndarray:
        """[models, targets]. No result could be worse than what a missing cell gets."""
        shape = self.settings.sample.models, self.settings.sample.targets
        if (entry, task) not in self.cells:
            return np.full(shape, FLOOR if metric == ROBUST else np.nan)
        return self.cells[entry, task][metric].to_numpy().reshape(shape)

    def figure(self, entry: str, metric: str, task: str = OVERALL) -> Estimate:
        return estimate([self.values(entry, name, metric) for name in self.tasks(task)])

    def difference(self, first: str, second: str, metric: str, tasks: Sequence[str]) -> Estimate:
        """Paired by model and target."""
        return estimate(
            [self.values(first, name, metric) - self.values(second, name, metric) for name in tasks]
        )

    def evaluations(self, entry: str, task: str = OVERALL) -> float:
        return pd.Series(
            [self.cells[entry, name].evaluations.mean() for name in self.tasks(task, entry)]
        ).median()

    def effort(self, entry: str, task: str) -> str:
        return self.cells[entry, task].effort.iloc[0]

    def is_bound(self, entry: str, task: str = OVERALL) -> bool:
        """Whether a weaker attack than the default one has entered its robust figure."""
        return any(self.effort(entry, name) != "default" for name in self.tasks(task, entry))

    def is_ranked(self, entry: str, task: str) -> bool:
        """An upper bound from a weak attack must not win a place over a figure from the full one."""
        if task != OVERALL:
            return (entry, task) in self.cells and not self.is_bound(entry, task)
        return self.figure(entry, CLEAN).mean >= self.settings.effort.pass_mark

    def ranks(self, task: str = OVERALL) -> dict[str, int | None]:
        """The ranked entries, best first, and then the others.

        A new rank starts only where every entry above is separated from every ranked entry below.
        """
        ran = [entry for entry in self.entries if self.tasks(task, entry)]
        order = sorted(ran, key=lambda entry: -self.figure(entry, ROBUST, task).mean)
        ranked, ranks, rank = (
            [entry for entry in order if self.is_ranked(entry, task)],
            dict[str, int | None](),
            1,
        )
        for place, entry in enumerate(ranked):
            pairs = product(ranked[:place], ranked[place:])
            if all(self.difference(*pair, ROBUST, self.tasks(task)).low > 0 for pair in pairs):
                rank = place + 1
            ranks[entry] = rank
        return ranks | {entry: None for entry in order if entry not in ranks}

    def tidy(self) -> pd.DataFrame:
        """`std` is over the models."""
        records: list[tuple] = []
        for task, entry in product([OVERALL, *self.settings.tasks], self.entries):
            if not self.tasks(task, entry):
                continue
            for metric in METRICS:
                by_model = pd.DataFrame(
                    [pd.DataFrame(self.values(entry, name, metric)).mean(axis=1) for name in self.tasks(task)]
                ).mean()
                mean, low, high = self.figure(entry, metric, task)
                records.append((task, entry, metric, mean, by_model.std(), low, high))
            records.append((task, entry, "evaluations", self.evaluations(entry, task)))
            records.append((task, entry, "upper_bound", float(self.is_bound(entry, task))))
        columns = ["task", "explainer", "metric", "mean", "std", "low", "high"]
        return pd.DataFrame(records, columns=columns).dropna(subset="mean")
