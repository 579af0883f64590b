"""Plot Figures 5 to 8."""

from pathlib import Path

import pandas as pd

from gxbench.core.errors import exit_on_bad_input
from gxbench.studies.synhin.figures import plot_all

if __name__ == "__main__":
    with exit_on_bad_input():
        plot_all(pd.read_csv("metrics/synhin.csv"), Path("plots/synhin"))
