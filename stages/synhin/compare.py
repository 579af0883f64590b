"""Compare the generated graphs' degrees and graphlets with the real graphs'."""

from gxbench.core.errors import exit_on_bad_input
from gxbench.core.files import atomic
from gxbench.pipeline.params import read_block
from gxbench.studies.synhin.resemblance import resemblance
from gxbench.studies.synhin.study import Study
from gxbench.studies.synhin.tables import over_seeds

if __name__ == "__main__":
    with exit_on_bad_input(), atomic("metrics/synhin-resemblance.csv") as draft:
        study = read_block("synhin", Study)
        rows = resemblance(study.base.model_dump(exclude={"reference"}), study.seeds)
        over_seeds(rows).to_csv(draft, index=False, float_format="%.4g")
