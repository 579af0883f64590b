"""Average the runs over seeds, and set the paper's figures beside them."""

import pandas as pd

from gxbench.report.tidy import write_json
from gxbench.support.files import atomic
from stages.common.params import read_block
from stages.common.stage import run_stage
from stages.synhin.study import Study
from stages.synhin.tables import summarise, tabulate


def main() -> None:
    runs = pd.read_csv("metrics/synhin-runs.csv", float_precision="round_trip")
    table = tabulate(read_block("synhin", Study).plan(), runs)
    with atomic("metrics/synhin.csv") as draft:
        table.round({"mean": 4, "std": 4, "paper": 4}).to_csv(draft, index=False)
    write_json(summarise(table), "metrics/synhin.json")


if __name__ == "__main__":
    run_stage(main)
