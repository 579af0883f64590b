"""Draw a dataset's ShapeGGen graph for each seed."""

from gxbench.datasets.shapeggen import ShapeGGen
from gxbench.support.errors import InputError
from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_seeds, split
from stages.common.stage import run_stage
from stages.paper.validation import validate_params


def main(dataset: str) -> None:
    _, settings = split(read_block(f"datasets.{dataset}", dict), "max_budget")
    try:
        graphs = {str(seed): ShapeGGen(**settings).generate(seed) for seed in read_seeds()}
    except InputError as error:
        raise InputError(f"datasets.{dataset}: {error}") from error
    write_groups(graphs, path_of("graphs", dataset))


if __name__ == "__main__":
    run_stage(main, validate_params)
