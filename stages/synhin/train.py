"""Train every model of the SynHIN study, and record its test scores seed by seed."""

from gxbench.support.files import atomic
from stages.common.params import read_block
from stages.common.recovery import stage_executor
from stages.common.stage import run_stage
from stages.synhin.study import Study


def main() -> None:
    runs = read_block("synhin", Study).run(stage_executor())
    with atomic("metrics/synhin-runs.csv") as draft:
        runs.round({"micro_f1": 5, "macro_f1": 5, "fidelity": 5}).to_csv(draft, index=False)


if __name__ == "__main__":
    run_stage(main)
