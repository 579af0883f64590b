"""Write the study's tables, its figures, and the page that says which claims hold."""

from pathlib import Path

from gxbench.pipeline.artefacts import path_of, read_tables
from gxbench.pipeline.params import read_block
from gxbench.pipeline.stage import run_stage
from gxbench.report.tidy import write_table, write_text
from gxbench.studies.sanity.figures import FIGURES
from gxbench.studies.sanity.page import page
from gxbench.studies.sanity.plan import Plan
from gxbench.studies.sanity.results import Results


def main() -> None:
    runs = [read_tables(path_of("sanity", name))["runs"] for name in ("experiments", "reliability")]
    results = Results(read_block("sanity", Plan), *runs)
    write_table(results.sanity_table(), "metrics/sanity.csv")
    write_table(results.meta_table(), "metrics/meta_evaluation.csv")
    for draw in FIGURES:
        draw(results, Path("plots", "sanity", f"{draw.__name__}.png"))
    write_text(page(results), "docs/sanity-results.md")


run_stage(main)
