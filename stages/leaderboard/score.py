"""Measure and attack one explainer on every task."""

from functools import partial

from stages.common.params import read_device
from stages.common.recovery import stage_executor
from stages.common.stage import run_stage
from stages.leaderboard.entry import explainer_for, write_entry
from stages.leaderboard.settings import read_settings


def main(explainer: str) -> None:
    settings = read_settings()
    write_entry(
        settings, explainer, partial(explainer_for, settings, explainer), read_device(), stage_executor()
    )


if __name__ == "__main__":
    run_stage(main)
