"""Measure layer orders, sample counts, added noise, complexity curves and rankings."""

from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_device
from stages.common.recovery import stage_executor
from stages.common.stage import run_stage
from stages.sanity.experiments import experiment_jobs
from stages.sanity.plan import Plan
from stages.sanity.runs import run_all


def main() -> None:
    plan = read_block("sanity", Plan)
    runs = run_all(plan, experiment_jobs(plan), read_device(), stage_executor())
    write_groups({"runs": runs}, path_of("sanity", "experiments"))


if __name__ == "__main__":
    run_stage(main)
