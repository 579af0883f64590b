"""Write the paper's other tables, the evidence for its claims, and Figures 2 to 7."""

from pathlib import Path

import pandas as pd

from gxbench.report.tidy import write_table
from stages.common.artefacts import gather, path_of, read_groups
from stages.common.params import read_block, read_names
from stages.common.stage import run_stage
from stages.paper import (
    blocks,
    confidence,
    datasets,
    observations,
    presumptions,
    properties,
    questions,
    replication,
    sweeps,
    transferability,
)
from stages.paper.validation import validate_params

SWEEP_FIGURES = {"budget": "figure6_budget", "steps": "figure7_steps", "beta": "beta"}


def main() -> None:
    names, studied = read_names("datasets"), read_block("sweeps", blocks.Sweeps).dataset
    published = replication.with_neighbourhood_gea(gather("as_published", names))
    text = pd.concat([gather("attacks", names), gather("baselines", names)])
    rows = pd.concat(
        [text.assign(definitions="text"), published.assign(definitions="as_published")], ignore_index=True
    )
    attacked = rows[rows.attack == "gxattack"]
    replayed = gather("transfer", read_names("explainers"), key="explainer")
    replayed = replayed.sort_values("dataset", key=lambda column: column.map(names.index), kind="stable")
    tables = {
        "datasets": datasets.sizes({name: read_groups(path_of("graphs", name)).values() for name in names}),
        "accuracy": datasets.accuracy(gather("accuracy", names, table="accuracy")),
        "as_published": replication.table(published),
        "confidence": confidence.table(attacked),
        "presumptions": presumptions.table(attacked),
        "observations": observations.table(attacked, read_block("datasets", dict)),
        "questions": questions.table(rows),
        "transfer": transferability.table(replayed),
        "transfer_margins": transferability.margins(replayed),
        "sweeps": sweeps.table(gather("sweeps", ["gxattack"], key="attack")),
    }
    for name, table in tables.items():
        write_table(table, f"metrics/{name}.csv")
    properties.draw_correctness(attacked, Path("plots/figure2_correctness.png"))
    properties.draw_changes(attacked, studied, Path("plots/figure3_changes.png"))
    properties.draw_by_confidence(attacked, studied, Path("plots/figure4_confidence.png"))
    properties.draw_by_degree(attacked, studied, Path("plots/figure5_degree.png"))
    for parameter, name in SWEEP_FIGURES.items():
        sweeps.draw(tables["sweeps"], parameter, studied, Path(f"plots/{name}.png"))
    transferability.draw(tables["transfer"], Path("plots/transfer.png"))


if __name__ == "__main__":
    run_stage(main, validate_params)
