"""Several audits side by side, on the targets that all of them could use."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import combinations
from pathlib import Path
from typing import Any

import pandas as pd

from gxbench.report.audit_report import AuditReport
from gxbench.report.estimates import Estimate, confidence_of
from gxbench.report.folders import COMPARISON_FOLDER
from gxbench.report.measures import (
    AFTER_THE_ATTACK,
    BASELINES,
    FIGURES,
    MEASURES,
    figure_columns,
    measured,
    usable,
)
from gxbench.report.recommendation import recommend
from gxbench.report.summary import plain_settings
from gxbench.report.text_tables import Table, escape_latex, escape_markdown, to_latex, to_markdown
from gxbench.report.tidy import write_text
from gxbench.report.verdict import Verdict, verdict_of
from gxbench.support.errors import InputError

# Every other setting must agree, so that a new one is checked without being listed.
_MAY_DIFFER = {
    "explainer",
    "explainer_settings",
    "transferred",
    "thorough",
    "failures",
    "recorded_verdict",
    "command",
    "origin",
    "sequential",
    "masks",
    "certificates",
    "links_in_graph",
    "device",
    "versions",
    "class_names",
}
_COLUMNS = {
    "robust_fidelity_clean": "Robust Fidelity",
    "flips": "Edits",
    "fidelity_plus": "Fidelity+",
    "fidelity_minus": "Fidelity−",
    "gea_clean": "GEA before",
    "gea_attacked": "GEA after",
    "auroc_best": "Bond AUROC",
    "reordered_cosine": "Atom order",
    "sanity": "Sanity",
}
_LEVELS = (*BASELINES, "fidelity_plus_chance", "fidelity_minus_chance", "gea_chance", "gea_ceiling")

Audit = AuditReport | str | Path


@dataclass(eq=False, repr=False)
class Comparison:
    """`rows[name]` holds an audit's rows for the common targets, in one order for all."""

    rows: dict[str, pd.DataFrame]
    verdicts: dict[str, Verdict]
    settings: dict[str, Any]  # those that the audits share
    transferred: list[str]
    refined: list[str]
    confidence: float  # of each interval

    @property
    def means(self) -> pd.DataFrame:
        """Columns audit, metric, mean, low, high and n."""
        return pd.DataFrame(
            {"audit": name, "metric": metric, **self._mean(name, metric)._asdict()}
            for name in self.rows
            for metric in self._metrics()
        )

    @property
    def differences(self) -> pd.DataFrame:
        """The same for `first` minus `second`, paired by target.

        `comparable` is false for a figure after the attack, if that was direct for one and transferred for the other.
        """
        return pd.DataFrame(
            {
                "first": first,
                "second": second,
                "metric": metric,
                **self._gap(first, second, metric)._asdict(),
                "comparable": self._comparable(first, second, metric),
            }
            for first, second in combinations(self.rows, 2)
            for metric in self._metrics()
        )

    @property
    def recommendation(self) -> str:
        """Which explainer to use, or that the data do not separate them."""
        return recommend(self.verdicts, self.differences, self.settings, self.refined)

    def markdown(self) -> str:
        return f"{to_markdown(self._tables())}\n{escape_markdown(self.recommendation)}\n"

    def latex(self) -> str:
        return f"{to_latex(self._tables())}\n{escape_latex(self.recommendation)}\n"

    def save(self, folder: str | Path) -> None:
        """Write comparison.md, .tex and .pdf to a new or empty folder, or over an earlier comparison."""
        require_matplotlib()
        from gxbench.report.comparison_figure import draw_comparison

        with COMPARISON_FOLDER.replacing(folder) as new:
            write_text(f"# {COMPARISON_FOLDER.signature}\n\n{self.markdown()}", new / "comparison.md")
            write_text(self.latex(), new / "comparison.tex")
            draw_comparison(
                self.means, self.differences, self.settings, self._scope(), new / "comparison.pdf"
            )

    def __repr__(self) -> str:
        return self.markdown()

    def _mean(self, name: str, metric: str) -> Estimate:
        return MEASURES[metric].mean(self.rows[name][metric], self.confidence)

    def _gap(self, first: str, second: str, metric: str) -> Estimate:
        return MEASURES[metric].difference(
            self.rows[first][metric], self.rows[second][metric], self.confidence
        )

    def _comparable(self, first: str, second: str, metric: str) -> bool:
        return metric not in AFTER_THE_ATTACK or (first in self.transferred) == (second in self.transferred)

    def _marked_gap(self, first: str, second: str, metric: str) -> str:
        gap = self._gap(first, second, metric)
        starred = self._comparable(first, second, metric) and (gap.low > 0 or gap.high < 0)
        return gap.text(MEASURES[metric].digits) + "*" * starred

    def _metrics(self) -> list[str]:
        found = [measured(rows) for rows in self.rows.values()]
        return [metric for metric in MEASURES if all(metric in each for each in found)]

    def _scope(self) -> str:
        settings, count = self.settings, len(next(iter(self.rows.values())))
        return (
            f"{count:,} common targets; {settings['attack']}, budget {settings['budget']}, "
            f"{settings['threat']} threat model"
        )

    def _tables(self) -> list[Table]:
        metrics, pairs = self._metrics(), list(combinations(self.rows, 2))
        figures = {column: FIGURES[name] for name, column in figure_columns(self.settings).items()}
        others = {metric: heading for metric, heading in _COLUMNS.items() if metric in metrics}
        meanings = "; ".join(
            f"{heading}: {MEASURES[column].label.lower()}" for column, heading in figures.items()
        )
        stability = f"Means with 95% intervals: {self._scope()}. {meanings}."
        if self.refined:
            stability += (
                f" {', '.join(self.refined)} optimises faithfulness, so read its Robust Fidelity too."
            )
        if self.transferred:
            stability += (
                f" For {', '.join(self.transferred)}, flips were transferred from a stand-in PGExplainer, "
                "so no difference from a directly attacked explainer is starred after the attack."
            )
        pooled = pd.concat(self.rows.values())
        levels = [
            f"{MEASURES[name].label}: {pooled[name].mean():z.{MEASURES[name].digits}f}."
            for name in _LEVELS
            if name in metrics
        ]
        if "sanity" in others and (sanity := self.settings.get("sanity")):
            levels.append(f"Sanity is the {sanity['test']} test, where {sanity['better']} is better.")

        def means(columns: Mapping[str, str]) -> list[list[str]]:
            return [
                [name, *(self._mean(name, metric).text(MEASURES[metric].digits) for metric in columns)]
                for name in self.rows
            ]

        def gaps(columns: Mapping[str, str]) -> list[list[str]]:
            return [
                [" − ".join(pair), *(self._marked_gap(*pair, metric) for metric in columns)] for pair in pairs
            ]

        paired = (
            "paired by target. A star marks a 95% interval that excludes 0, uncorrected for multiple tests."
        )
        with_verdicts = [[*row, self.verdicts[row[0]].label] for row in means(figures)]
        return [
            Table(stability, ["Explainer", *figures.values(), "Verdict"], with_verdicts),
            Table(f"Differences in these figures, {paired}", ["Pair", *figures.values()], gaps(figures)),
            Table(
                " ".join(["Other measures.", *levels]),
                ["Explainer", *others.values()],
                means(others),
            ),
            Table(f"Differences in the other measures, {paired}", ["Pair", *others.values()], gaps(others)),
        ]


def compare(audits: Sequence[Audit] | Mapping[str, Audit]) -> Comparison:
    """Compare reports or saved audit folders that differ only in their explainer.

    A mapping names the audits. Otherwise they go by their explainers or, where those repeat, their folders.
    """
    if isinstance(audits, str | Path | AuditReport) or len(audits) < 2:
        raise InputError("a comparison needs at least two audits")
    sources = list(audits.values() if isinstance(audits, Mapping) else audits)
    loaded = [each if isinstance(each, AuditReport) else AuditReport.load(each) for each in sources]
    names = [str(name) for name in audits] if isinstance(audits, Mapping) else _names(sources, loaded)
    reports = dict(zip(names, loaded, strict=True))
    settings = _shared_settings(reports)

    # A link's number is only its place in one audit's list.
    keys = ["target", "source", "destination"] if "source" in loaded[0].targets else "target"
    tables = {name: usable(report.targets).set_index(keys) for name, report in reports.items()}
    common = tables[names[0]].index
    for table in tables.values():
        common = common[common.isin(table.index)]
    if common.empty:
        raise InputError("the audits have no usable target in common")
    rows = {name: table.loc[common] for name, table in tables.items()}
    return Comparison(
        rows,
        {name: verdict_of(rows[name], report.settings) for name, report in reports.items()},
        settings,
        [name for name, report in reports.items() if report.settings["transferred"]],
        [name for name, report in reports.items() if report.settings["explainer"] == "refined"],
        max(confidence_of(report.settings) for report in loaded),
    )


def require_matplotlib() -> None:
    if find_spec("matplotlib") is None:
        raise InputError("a comparison's figure needs matplotlib: pip install matplotlib")


def _names(sources: list[Audit], reports: list[AuditReport]) -> list[str]:
    explainers = [report.settings["explainer"] for report in reports]
    names = [
        name if explainers.count(name) == 1 or isinstance(source, AuditReport) else str(source)
        for name, source in zip(explainers, sources, strict=True)
    ]
    return [name if names.count(name) == 1 else f"{name} ({place})" for place, name in enumerate(names, 1)]


def _shared_settings(reports: dict[str, AuditReport]) -> dict[str, Any]:
    (first, shared), *others = ((name, _to_agree_on(report.settings)) for name, report in reports.items())
    for name, settings in others:
        if mismatch := _mismatch(shared, settings):
            setting, ours, theirs = mismatch
            raise InputError(
                f"the audits differ in {setting}: {ours!r} for {first}, but {theirs!r} for {name}"
            )
    return shared


def _to_agree_on(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Audits that were saved before there was a choice explain the edges of a node classifier."""
    given = {key: value for key, value in plain_settings(settings).items() if key not in _MAY_DIFFER}
    return (
        {"over": "edges"} | given | {"task": {"level": "node", "regression": False} | given.get("task", {})}
    )


def _mismatch(ours: dict, theirs: dict, prefix: str = "") -> tuple[str, Any, Any] | None:
    """The first setting that differs, by its dotted path."""
    for key in ours | theirs:
        one, other = ours.get(key), theirs.get(key)
        if isinstance(one, dict) and isinstance(other, dict):
            if found := _mismatch(one, other, f"{prefix}{key}."):
                return found
        elif one != other:
            return prefix + key, one, other
    return None
