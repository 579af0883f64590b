"""Write the leaderboard's tables, figure and page."""

from pathlib import Path

from jinja2 import Environment, StrictUndefined

from gxbench.report.tidy import write_json, write_table, write_text
from stages.common.stage import run_stage
from stages.leaderboard import findings, tables
from stages.leaderboard.figure import draw
from stages.leaderboard.results import CLEAN, ROBUST, Results
from stages.leaderboard.settings import read_settings

TEMPLATE = Path(__file__).with_name("leaderboard.md.jinja")


def page(results: Results) -> str:
    environment = Environment(
        undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True, keep_trailing_newline=True
    )
    template = environment.from_string(TEMPLATE.read_text("utf-8"))
    return template.render(results=results, tables=tables, findings=findings, **dict(results.settings))


def write_leaderboard(results: Results) -> None:
    table = results.tidy()
    write_table(table.drop(columns=["low", "high"]), "metrics/leaderboard.csv")
    write_table(table.drop(columns="std").dropna(), "metrics/leaderboard-intervals.csv")
    headline = {
        entry: {metric: round(results.figure(entry, metric).mean, 3) + 0 for metric in (CLEAN, ROBUST)}
        for entry in results.ranks()
    }
    write_json(headline, "metrics/leaderboard.json")
    write_text(tables.standings(results, compact=True), "metrics/leaderboard.md")
    write_text(page(results), "docs/leaderboard.md")
    draw(results, Path("plots/leaderboard.png"))


def main() -> None:
    write_leaderboard(Results.read(read_settings()))


if __name__ == "__main__":
    run_stage(main)
