"""Measure and attack one explainer behind the smoothing defence."""

from gxbench.core.errors import checked
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.smoothed import Smoothed
from gxbench.pipeline import blocks
from gxbench.pipeline.recovery import stage_executor
from gxbench.pipeline.stage import run_stage
from gxbench.studies.leaderboard.entry import explainer_for, write_entry
from gxbench.studies.leaderboard.settings import Dataset, read_settings


def main(explainer: str) -> None:
    settings = read_settings()

    def smoothed(dataset: Dataset) -> Explainer:
        inner = {"explainer": explainer_for(settings, explainer, dataset)}
        return checked("leaderboard.smoothing", Smoothed, settings.smoothing | inner)

    write_entry(settings, f"smoothed-{explainer}", smoothed, blocks.device(), stage_executor())


run_stage(main)
