"""Write Table 1, its figure, its summary and the measures that go with it."""

from pathlib import Path

import pandas as pd

from gxbench.report.tidy import TABLE1_METRICS, tidy, write_json, write_table, write_text
from stages.common.artefacts import gather
from stages.common.names import ATTACKS
from stages.common.params import read_names
from stages.common.stage import run_stage
from stages.paper import table1
from stages.paper.validation import validate_params

FURTHER_METRICS = [
    "gea_truth_size_clean", "gea_truth_size_attacked", "auroc_clean", "auroc_attacked",
    "decided_by_ties", "destroyed", "nothing_found", "without_result",
]  # fmt: skip


def main() -> None:
    datasets = read_names("datasets")
    rows = pd.concat([gather("attacks", datasets), gather("baselines", datasets)])
    rows = rows.sort_values("dataset", key=lambda names: names.map(datasets.index), kind="stable")
    write_table(table1.gradient_gain(rows), "metrics/gradient_gain.csv")
    rows = rows[rows.attack.isin(list(ATTACKS))]
    table = tidy(rows, ["dataset", "attack"], TABLE1_METRICS)
    write_table(table, "metrics/table1.csv")
    write_text(table1.markdown(table) + "\n", "metrics/table1.md")
    write_json(table1.summary(table), "metrics/summary.json")
    table1.draw(table, Path("plots/table1.png"))
    ok = rows.status == "ok"
    rows = rows.assign(
        nothing_found=(rows.flips == 0).where(ok).astype(float), without_result=~ok, status="ok"
    )
    write_table(tidy(rows, ["dataset", "attack"], FURTHER_METRICS), "metrics/table1_further.csv")


if __name__ == "__main__":
    run_stage(main, validate_params)
