"""Average the runs over seeds, and set the paper's figures beside them."""

import json

import pandas as pd

from gxbench.core.errors import exit_on_bad_input
from gxbench.core.files import atomic
from gxbench.pipeline.params import read_block
from gxbench.studies.synhin.study import Study
from gxbench.studies.synhin.tables import summarise, tabulate

if __name__ == "__main__":
    with exit_on_bad_input():
        runs = pd.read_csv("metrics/synhin-runs.csv", float_precision="round_trip")
        table = tabulate(read_block("synhin", Study).plan(), runs)
        with atomic("metrics/synhin.csv") as draft:
            table.round({"mean": 4, "std": 4, "paper": 4}).to_csv(draft, index=False)
        with atomic("metrics/synhin.json") as draft:
            draft.write_text(json.dumps(summarise(table), indent=2) + "\n")
