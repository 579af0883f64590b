"""Plot Figures 5 to 8."""

from pathlib import Path

import pandas as pd

from stages.common.stage import run_stage
from stages.synhin.figures import plot_all


def main() -> None:
    plot_all(pd.read_csv("metrics/synhin.csv"), Path("plots/synhin"))


if __name__ == "__main__":
    run_stage(main)
