"""The figures in Tables 1 and 2 of the SynHIN paper."""

import pandas as pd

# HGT's macro-F1 in percent, by in-cluster threshold. Each row ends at the out-cluster threshold 0.9.
_TABLE_1 = {
    0.1: [72.05, 73.37, 78.14, 81.43, 88.02, 90.63, 94.23, 97.05],
    0.2: [70.51, 72.13, 77.16, 78.28, 86.61, 88.71, 95.83],
    0.3: [68.11, 69.84, 76.10, 80.67, 86.18, 93.45],
    0.4: [70.97, 71.42, 79.42, 84.65, 89.80],
    0.5: [66.72, 73.50, 80.41, 88.07],
    0.6: [70.55, 76.80, 86.64],
    0.7: [70.95, 80.38],
    0.8: [81.40],
}
_TABLE_2 = {
    ("acm", "hgt"): (0.9290, 0.9285, 0.3525),
    ("acm", "simple-hgn"): (0.9639, 0.9637, 0.1452),
    ("acm", "treexgnn"): (0.9824, 0.9823, 0.1606),
    ("dblp", "hgt"): (0.8489, 0.8495, 0.1246),
    ("dblp", "simple-hgn"): (0.9229, 0.9233, 0.0920),
    ("dblp", "treexgnn"): (0.9050, 0.9053, 0.1347),
}
METRICS = ("micro_f1", "macro_f1", "fidelity")


def paper_figure(row: pd.Series) -> float | None:
    """The paper's value for a row of the tidy table, where it gives one."""
    if row.sweep == "reference" and (row.reference, row.model) in _TABLE_2:
        return _TABLE_2[row.reference, row.model][METRICS.index(row.metric)]
    if (row.sweep, row.reference, row.model, row.metric) == ("grid", "imdb", "hgt", "macro_f1"):
        for tenths, percent in zip(range(9, 0, -1), reversed(_TABLE_1.get(row.in_cluster, [])), strict=False):
            if tenths / 10 == row.out_cluster:
                return percent / 100
    return None
