"""Write the results page from the committed tables."""

import pandas as pd

from gxbench.pipeline import blocks
from gxbench.pipeline.params import read_block
from gxbench.pipeline.stage import run_stage
from gxbench.report.tidy import write_text
from gxbench.studies.paper import page


def main() -> None:
    tables = {name: pd.read_csv(f"metrics/{name}.csv") for name in page.TABLES}
    write_text(page.render(tables, read_block("sweeps", blocks.Sweeps).dataset), "docs/results.md")


run_stage(main)
