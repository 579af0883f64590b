"""Compare the generated graphs' degrees and graphlets with the real graphs'."""

from gxbench.support.files import atomic
from stages.common.params import read_block
from stages.common.stage import run_stage
from stages.synhin.resemblance import resemblance
from stages.synhin.study import Study
from stages.synhin.tables import over_seeds


def main() -> None:
    study = read_block("synhin", Study)
    rows = resemblance(study.base.model_dump(exclude={"reference"}), study.seeds)
    with atomic("metrics/synhin-resemblance.csv") as draft:
        over_seeds(rows).to_csv(draft, index=False, float_format="%.4g")


if __name__ == "__main__":
    run_stage(main)
