"""Draw the graphs of Figure 9."""

from pathlib import Path

from gxbench.core.errors import exit_on_bad_input
from gxbench.heterogeneous.generator.generate import synhin
from gxbench.pipeline.params import read_block
from gxbench.studies.synhin.drawings import draw_graphs
from gxbench.studies.synhin.study import Study

if __name__ == "__main__":
    with exit_on_bad_input():
        study = read_block("synhin", Study)
        graphs = {
            f"In-cluster {inner}, out-cluster {outer}": synhin(
                study.base.reference, motifs=study.drawings.motifs, in_cluster=inner, out_cluster=outer
            )
            for inner, outer in study.drawings.thresholds
        }
        draw_graphs(graphs, Path("plots/synhin/figure9.png"))
