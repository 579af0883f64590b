"""Measure and attack one explainer on every dataset."""

from functools import partial

from gxbench.pipeline import blocks
from gxbench.pipeline.recovery import stage_executor
from gxbench.pipeline.stage import run_stage
from gxbench.studies.leaderboard.entry import explainer_for, write_entry
from gxbench.studies.leaderboard.settings import read_settings


def main(explainer: str) -> None:
    settings = read_settings()
    write_entry(
        settings, explainer, partial(explainer_for, settings, explainer), blocks.device(), stage_executor()
    )


run_stage(main)
