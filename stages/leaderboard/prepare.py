"""Load or generate a dataset, downloading Cora unless its source is a folder, and train its model."""

from gxbench.pipeline.stage import run_stage
from gxbench.studies.leaderboard.settings import read_settings
from gxbench.studies.leaderboard.systems import train


def main(dataset: str) -> None:
    settings = read_settings()
    train(dataset, settings.datasets[dataset], settings.seed)


run_stage(main)
