"""Write the study's tables, its figures, and the page that says which claims hold."""

from pathlib import Path

from gxbench.report.tidy import write_table, write_text
from stages.common.artefacts import path_of, read_tables
from stages.common.params import read_block
from stages.common.stage import run_stage
from stages.sanity.figures import FIGURES
from stages.sanity.page import page
from stages.sanity.plan import Plan
from stages.sanity.results import Results


def main() -> None:
    runs = [read_tables(path_of("sanity", name))["runs"] for name in ("experiments", "reliability")]
    results = Results(read_block("sanity", Plan), *runs)
    write_table(results.sanity_table(), "metrics/sanity.csv")
    write_table(results.meta_table(), "metrics/meta_evaluation.csv")
    for draw in FIGURES:
        draw(results, Path("plots", "sanity", f"{draw.__name__}.png"))
    write_text(page(results), "docs/sanity-results.md")


if __name__ == "__main__":
    run_stage(main)
