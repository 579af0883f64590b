"""The result of an audit."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, ValidationError

from gxbench.report.folders import AUDIT_FOLDER
from gxbench.report.measures import BASELINES, MEASURES, figure_columns, means, usable
from gxbench.report.page import render_page
from gxbench.report.saved_tables import Manifest, load_table, save_table
from gxbench.report.summary import FORMAT_VERSION, summarise
from gxbench.report.tidy import write_json, write_text
from gxbench.report.verdict import Label, Verdict, judge
from gxbench.support.errors import InputError, describe

_TABLES = ("targets", "flips", "edges")


@dataclass(eq=False, repr=False)
class AuditReport:
    """One row per target, one per flip, and one per scope edge before and after the attack."""

    targets: pd.DataFrame
    flips: pd.DataFrame
    edges: pd.DataFrame
    settings: dict[str, Any]

    @property
    def verdict(self) -> Verdict:
        return judge(self.targets, self.settings)

    @property
    def summary(self) -> dict[str, Any]:
        """The verdict, counts, means with 95% intervals, and settings, as plain values."""
        return summarise(self.targets, self.settings)

    def save(self, folder: str | Path) -> None:
        """Write the tables, summary.json and report.html to a new or empty folder, or over an audit."""
        with AUDIT_FOLDER.replacing(folder) as draft:
            tables = {
                name: save_table(getattr(self, name), draft / f"{name}.csv").model_dump() for name in _TABLES
            }
            write_json(self.summary | {"tables": tables}, draft / "summary.json")
            write_text(
                render_page(self.targets, self.flips, self.edges, self.settings), draft / "report.html"
            )

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        path = Path(folder).expanduser() / "summary.json"
        if not path.is_file():
            raise InputError(f"{folder} is not a saved audit: it has no summary.json")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        try:
            if (version := _Versioned.model_validate_json(text).format_version) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this gxbench reads up to {FORMAT_VERSION}; "
                    "upgrade gxbench"
                )
            saved = _Saved.model_validate_json(text)
        except ValidationError as error:
            raise InputError(f"{path} is not an audit's summary: {describe(error)[:200]}") from error
        tables = {
            name: load_table(path.with_name(f"{name}.csv"), getattr(saved.tables, name)) for name in _TABLES
        }
        settings = saved.settings.model_dump()
        if version == 1:
            # It holds no faithfulness to judge by, so it keeps the verdict that it was given.
            settings["recorded_verdict"] = saved.verdict.model_dump()
        return cls(**tables, settings=settings)

    def __repr__(self) -> str:
        settings, verdict = self.settings, self.verdict
        shown = dict(zip(figure_columns(settings).values(), verdict.figures.values(), strict=True))
        rules = {name: each for name, each in means(usable(self.targets)).items() if name in BASELINES}
        shown |= sorted(rules.items(), key=lambda item: item[1].mean)[-1:]
        return "\n".join(
            [
                f"Audit of {settings['explainer']} under {settings['attack']} (budget {settings['budget']}, "
                f"{settings['threat']} threat model): {len(usable(self.targets)):,} of {len(self.targets):,} "
                "targets usable",
                "Means with 95% intervals:",
                *(f"  {MEASURES[column].label:<41}{figure}" for column, figure in shown.items()),
                str(verdict),
                *verdict.notes,
            ]
        )


class _Versioned(BaseModel):
    format_version: int


class _Settings(BaseModel, extra="allow"):
    """Those that the verdict needs."""

    explainer: str
    attack: str
    budget: int
    threat: str
    aim: Literal["cosine", "cosine_shared", "faithfulness"]
    adversarial: bool
    transferred: bool


class _Manifests(BaseModel):
    targets: Manifest
    flips: Manifest
    edges: Manifest


class _Verdict(BaseModel):
    label: Label
    reason: str
    notes: list[str]


class _Saved(BaseModel):
    verdict: _Verdict
    settings: _Settings
    tables: _Manifests
