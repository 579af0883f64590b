"""Measure how reliable each randomisation test is."""

from gxbench.pipeline import blocks
from gxbench.pipeline.artefacts import path_of, write_tables
from gxbench.pipeline.params import read_block
from gxbench.pipeline.recovery import stage_executor
from gxbench.pipeline.stage import run_stage
from gxbench.studies.sanity.plan import Plan
from gxbench.studies.sanity.reliability import reliability_jobs
from gxbench.studies.sanity.runs import run_all


def main() -> None:
    plan = read_block("sanity", Plan)
    runs = run_all(plan, reliability_jobs(plan), blocks.device(), stage_executor())
    write_tables({"runs": runs}, path_of("sanity", "reliability"))


# Worker processes import this file again.
if __name__ == "__main__":
    run_stage(main)
