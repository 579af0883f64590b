"""An audit's first screen as text: for a terminal, and as Markdown for a pull request."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from gxbench.report.advice import QUESTION, Advice, advise
from gxbench.report.text_tables import Table, escape_markdown, to_markdown


def terminal_summary(targets: pd.DataFrame, settings: Mapping[str, Any]) -> str:
    advice = advise(targets, settings)
    rows = _figure_rows(advice)
    widths = [max(len(row[column]) for row in rows) for column in range(2)]
    blocks = [
        [f"{name + ':':<11}{value}" for name, value in advice.subject.items()],
        [f"{QUESTION} {advice.answer}", str(advice.verdict)],
        [
            f"  {label:<{widths[0]}}  {figure:>{widths[1]}}  {mark and f'pass mark {mark}'}".rstrip()
            for label, figure, mark in rows
        ],
        [advice.scale, *advice.verdict.notes],
        ["What next:", *(f"- {step}" for step in advice.steps)],
    ]
    return "\n\n".join("\n".join(block) for block in blocks)


def markdown_summary(targets: pd.DataFrame, settings: Mapping[str, Any]) -> str:
    advice = advise(targets, settings)
    table = Table(advice.scale, ["Figure", "Mean", "Pass mark"], _figure_rows(advice))
    blocks = [
        [f"### gxbench audit of {escape_markdown(settings['explainer'])}: {advice.verdict.label}"],
        [f"**{QUESTION}** {escape_markdown(f'{advice.answer} {advice.verdict.reason}')}"],
        [f"- **{name}:** {escape_markdown(value)}" for name, value in advice.subject.items()],
        [to_markdown([table]).rstrip()],
        [f"- {escape_markdown(note)}" for note in advice.verdict.notes],
        [f"**What next.** {escape_markdown(' '.join(advice.steps))}"],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def _figure_rows(advice: Advice) -> list[list[str]]:
    """All of the verdict's figures, then those for comparison."""
    figures = [*advice.tested, *(each for each in advice.figures if each.mark is None)]
    return [[label, str(estimate), "" if mark is None else f"{mark:g}"] for label, estimate, mark in figures]
