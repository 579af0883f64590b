"""Write the leaderboard's tables, curves and page."""

from pathlib import Path

import pandas as pd

from gxbench.report.tidy import write_json, write_table, write_text
from stages.common.stage import run_stage
from stages.leaderboard import tables
from stages.leaderboard.curves import draw_curves
from stages.leaderboard.settings import read_settings


def main() -> None:
    settings = read_settings()
    rows = tables.read_rows(settings)
    table, ranking = (
        tables.summarise(rows),
        tables.ranking(rows, settings, tables.ranked_datasets(settings)),
    )
    write_table(table[[*tables.KEYS, "metric", "mean", "std"]], "metrics/leaderboard.csv")
    write_table(table.drop(columns="std"), "metrics/leaderboard-intervals.csv")
    headline = {
        name: {
            key: round(row[key][0], 3) + 0
            for key in ("strict", "fidelity_plus_gain")
            if pd.notna(row[key][0])
        }
        for name, row in ranking.items()
    }
    write_json(headline, "metrics/leaderboard.json")
    write_text(tables.page(rows, settings), "docs/leaderboard.md")
    draw_curves(table, settings, Path("plots/leaderboard.png"))


if __name__ == "__main__":
    run_stage(main)
