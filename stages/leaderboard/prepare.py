"""Load or generate a dataset, downloading Cora unless it is on disk, and train its model."""

from stages.common.stage import run_stage
from stages.leaderboard.settings import read_settings
from stages.leaderboard.systems import train


def main(dataset: str) -> None:
    settings = read_settings()
    train(dataset, settings.datasets[dataset], settings.seed)


if __name__ == "__main__":
    run_stage(main)
