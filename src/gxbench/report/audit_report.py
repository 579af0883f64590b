"""The result of an audit."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
from pydantic import BaseModel, ValidationError

from gxbench.report.abridging import abridged
from gxbench.report.folders import AUDIT_FOLDER
from gxbench.report.page import render_page
from gxbench.report.saved_tables import Manifest, load_table, save_table
from gxbench.report.summary import FORMAT_VERSION, summarise
from gxbench.report.text import markdown_summary, terminal_summary
from gxbench.report.tidy import write_json, write_text
from gxbench.report.verdict import Label, Verdict, verdict_of
from gxbench.support.errors import InputError, describe

_TABLES = ("targets", "flips", "edges")


@dataclass(eq=False, repr=False)
class AuditReport:
    """One row per target, one per flip, and one per scope edge before and after the attack."""

    targets: pd.DataFrame
    flips: pd.DataFrame
    edges: pd.DataFrame
    settings: dict[str, Any]
    edges_left_out: int = 0  # the rows of `edges` that `save` dropped, if this report was loaded

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.targets, self.settings)

    @property
    def summary(self) -> dict[str, Any]:
        """The verdict, counts, means with 95% intervals, and settings, as plain values."""
        return summarise(self.targets, self.settings)

    def markdown(self) -> str:
        """The verdict and its figures, short enough for a pull request."""
        return markdown_summary(self.targets, self.settings)

    def save(self, folder: str | Path, *, every_edge: bool = False) -> None:
        """Write the tables, the summaries and report.html to a new or empty folder, or over an audit.

        Of a very large explanation only the head is saved, unless `every_edge` is set.
        """
        heads = abridged(self.targets, self.flips, self.edges, self.settings.get("task", {}))
        edges = self.edges if every_edge else heads
        saved = replace(self, edges=edges, edges_left_out=self.edges_left_out + len(self.edges) - len(edges))
        with AUDIT_FOLDER.replacing(folder) as new:
            tables = {
                name: save_table(getattr(saved, name), new / f"{name}.csv").model_dump() for name in _TABLES
            }
            stored = {"tables": tables, "edges_left_out": saved.edges_left_out}
            write_json(self.summary | stored, new / "summary.json")
            write_text(self.markdown(), new / "summary.md")
            page = render_page(self.targets, self.flips, heads, self.settings, saved.edges_left_out)
            write_text(page, new / "report.html")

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
        return cls(**tables, settings=settings, edges_left_out=saved.edges_left_out)

    def __repr__(self) -> str:
        return terminal_summary(self.targets, self.settings)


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
    edges_left_out: int = 0
