"""Measure how reliable each randomisation test is."""

from stages.common.artefacts import path_of, write_groups
from stages.common.params import read_block, read_device
from stages.common.recovery import stage_executor
from stages.common.stage import run_stage
from stages.sanity.plan import Plan
from stages.sanity.reliability import reliability_jobs
from stages.sanity.runs import run_all


def main() -> None:
    plan = read_block("sanity", Plan)
    runs = run_all(plan, reliability_jobs(plan), read_device(), stage_executor())
    write_groups({"runs": runs}, path_of("sanity", "reliability"))


if __name__ == "__main__":
    run_stage(main)
