"""Train every model of the SynHIN study, and record its test scores seed by seed."""

from gxbench.core.errors import exit_on_bad_input
from gxbench.core.files import atomic
from gxbench.pipeline.params import read_block
from gxbench.pipeline.recovery import stage_executor, unfinished
from gxbench.studies.synhin.study import Study

if __name__ == "__main__":
    with exit_on_bad_input():
        runs = read_block("synhin", Study).run(stage_executor())
        with atomic("metrics/synhin-runs.csv") as draft:
            runs.round({"micro_f1": 5, "macro_f1": 5, "fidelity": 5}).to_csv(draft, index=False)
        unfinished().clear()
