"""Measure and attack one explainer behind the smoothing defence."""

from gxbench.explainers.common.base import Explainer
from gxbench.explainers.smoothed import Smoothed
from gxbench.support.errors import checked
from stages.common.params import read_device
from stages.common.recovery import stage_executor
from stages.common.stage import run_stage
from stages.leaderboard.entry import explainer_for, write_entry
from stages.leaderboard.settings import Task, read_settings, smoothed_name


def main(explainer: str) -> None:
    settings = read_settings()

    def smoothed(task: Task | None) -> Explainer:
        inner = {"explainer": explainer_for(settings, explainer, task)}
        return checked("leaderboard.smoothing", Smoothed, settings.smoothing | inner)

    write_entry(settings, smoothed_name(explainer), smoothed, read_device(), stage_executor())


if __name__ == "__main__":
    run_stage(main)
