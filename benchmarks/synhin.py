"""Time and peak memory of the SynHIN generator: python benchmarks/synhin.py [--motifs N ...]"""

import argparse
import resource
import sys
import time

from gxbench.heterogeneous.generator.generate import synhin


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--preset", default="imdb")
    parser.add_argument("--motifs", type=int, nargs="+", default=[2000, 200_000])
    arguments = parser.parse_args()
    # Smallest first, since the peak is that of the whole process so far.
    for motifs in sorted(arguments.motifs):
        wall, cpu = time.perf_counter(), time.process_time()
        data = synhin(arguments.preset, motifs=motifs, features=64)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(
            f"{arguments.preset}, {motifs:,} motifs: {data.num_nodes:,} nodes, "
            f"{data.num_edges // 2:,} edges, {wall:.2f} s ({cpu:.2f} s of CPU), peak {peak / 1e9:.2f} GB"
        )


if __name__ == "__main__":
    main()
