"""How often `--targets auto` could end in a false "stable", when the true mean is at the pass mark."""

import numpy as np

from gxbench.report.estimates import CONFIDENCE, confidence_of, estimate
from gxbench.report.sequential import DEFAULT_CAP, look_sizes

RUNS, MARK = 10_000, 0.5
# Faithfulness for each target: (values, their probabilities).
LAWS: dict[str, tuple] = {
    "-1 or 1": ([-1, 1], [0.25, 0.75]),
    "even from 0 to 1": (np.linspace(0, 1, 11), None),
    "3% at -1, the rest equal": ([-1, 0.5 + 1.5 * 0.03 / 0.97], [0.03, 0.97]),
}

if __name__ == "__main__":
    sizes = look_sizes(DEFAULT_CAP)
    levels = {"widened": confidence_of({"sequential": {"looks": len(sizes)}}), "not widened": CONFIDENCE}
    for law, (values, chances) in LAWS.items():
        draws = np.random.default_rng(1).choice(values, (RUNS, DEFAULT_CAP), p=chances)
        for name, level in levels.items():
            passes = [any(estimate(row[:n], -1, 1, level).low >= MARK for n in sizes) for row in draws]
            print(f"{law}, {name}: {np.mean(passes):.1%}")
