"""Draw the graphs of Figure 9."""

from pathlib import Path

from gxbench.api.synhin import synhin
from stages.common.params import read_block
from stages.common.stage import run_stage
from stages.synhin.drawings import draw_graphs
from stages.synhin.study import Study


def main() -> None:
    study = read_block("synhin", Study)
    graphs = {
        f"In-cluster {inner}, out-cluster {outer}": synhin(
            study.base.reference, motifs=study.drawings.motifs, in_cluster=inner, out_cluster=outer
        )
        for inner, outer in study.drawings.thresholds
    }
    draw_graphs(graphs, Path("plots/synhin/figure9.png"))


if __name__ == "__main__":
    run_stage(main)
