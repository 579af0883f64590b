"""The results page. It reads only the committed tables, so each of its figures can be looked up."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd
from jinja2 import Environment, StrictUndefined

from stages.common import markdown, verdicts
from stages.common.markdown import select
from stages.common.names import DEFINITIONS, title
from stages.paper import claims, replication, table1

TABLES = [
    "table1", "gradient_gain", "datasets", "accuracy", "as_published", "confidence",
    "presumptions", "observations", "questions", "transfer", "transfer_margins", "sweeps",
]  # fmt: skip


def render(tables: Mapping[str, pd.DataFrame], studied: str) -> str:
    """`studied` is the dataset of the sweeps and of Figures 3 to 5."""
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    environment.filters |= {
        "where": select,
        "grid": markdown.grid,
        "text_grid": markdown.text_grid,
        "number": markdown.number,
        "listing": markdown.listing,
        "title": title,
        "means": means,
    }
    template = environment.from_string(Path(__file__).with_name("results.md.jinja").read_text("utf-8"))
    return template.render(
        tables,
        studied=studied,
        definitions=list(DEFINITIONS),
        claims=claims,
        verdicts=verdicts,
        replication=replication,
        table1_markdown=table1.markdown(tables["table1"]),
        transfer_cells=transfer_cells,
    )


def means(table: pd.DataFrame, index: str = "dataset", column: str = "mean") -> pd.DataFrame:
    """One column for each metric."""
    return table.pivot(index=index, columns="metric", values=column).reindex(table[index].unique())


def transfer_cells(transfer: pd.DataFrame, margins: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Texts of the form "GXAttack (reseeding / random flipping)", in bold where the attack transfers."""
    values = select(transfer, metric=metric).pivot(
        index=["explainer", "dataset"], columns="attack", values="mean"
    )
    cells = claims.of_transfers(margins, metric)
    clean = select(transfer, metric="gea_clean", attack="gxattack").set_index(["explainer", "dataset"])[
        "mean"
    ]

    def text(key: tuple[str, str]) -> str:
        if key not in values.index:
            return "–"
        line, bold = values.loc[key], "**" if cells[key] == verdicts.HOLDS else ""
        before = f"{clean[key]:.2f} → " if metric == "gea_attacked" else ""
        return f"{before}{bold}{line.gxattack:.2f}{bold} ({line.none:.2f} / {line.flip:.2f})"

    return cells.index.to_frame(index=False).assign(text=[text(key) for key in cells.index])
