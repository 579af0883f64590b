"""Write the study's page from its tables."""

from pathlib import Path

import pandas as pd
from jinja2 import Environment, StrictUndefined

from gxbench.report.tidy import write_text
from gxbench.threats.threat import THREATS
from stages.common.markdown import grid, listing, number, select, text_grid
from stages.common.names import title
from stages.common.stage import run_stage
from stages.strength.settings import read_settings
from stages.strength.tables import path_of

PARTS = ("search", "rivals", "dense", "models", "auroc")


def aimed_at(table: pd.DataFrame) -> pd.DataFrame:
    """Texts of the form "the cosine that the threat model aims at ± its margin (flips)"."""
    keys = ["dataset", "threat", "explainer", "attack"]
    aims = table[table.metric == table.threat.map(lambda name: THREATS[name].aim)]
    lines = aims.merge(select(table, metric="flips"), on=keys, suffixes=("", "_flips"))
    texts = [
        f"{number(line.mean)} ± {number(line.high - line.mean)} ({number(line.mean_flips, 'flips')})"
        for line in lines.itertuples()
    ]
    return lines.assign(text=texts, threat="`" + lines.threat + "`")


def main() -> None:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, keep_trailing_newline=True)
    environment.filters |= {
        "where": select,
        "grid": grid,
        "text_grid": text_grid,
        "aimed_at": aimed_at,
        "listing": listing,
        "number": number,
        "title": title,
    }
    template = environment.from_string(Path(__file__).with_name("page.md.jinja").read_text("utf-8"))
    tables = {part: pd.read_csv(path_of(part)) for part in PARTS}
    write_text(template.render(tables, settings=read_settings()), "docs/attack-strength.md")


if __name__ == "__main__":
    run_stage(main)
