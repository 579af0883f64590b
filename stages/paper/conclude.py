"""Write the results page from the committed tables."""

import pandas as pd

from gxbench.report.tidy import write_text
from stages.common.params import read_block
from stages.common.stage import run_stage
from stages.paper import blocks, page
from stages.paper.validation import validate_params


def main() -> None:
    tables = {name: pd.read_csv(f"metrics/{name}.csv") for name in page.TABLES}
    write_text(page.render(tables, read_block("sweeps", blocks.Sweeps).dataset), "docs/results.md")


if __name__ == "__main__":
    run_stage(main, validate_params)
