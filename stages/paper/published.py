"""Means from Tables 1 and 3 of Li et al., "Explainable Graph Neural Networks Under Fire", 2024."""

import pandas as pd

_DATASETS = [f"syn{number}" for number in range(1, 8)]
_CLEAN = [0.678, 0.641, 0.494, 0.469, 0.439, 0.306, 0.429]
_TABLE1 = {
    ("gxattack", "gea_clean"): _CLEAN,
    ("gxattack", "gea_attacked"): [0.497, 0.375, 0.308, 0.312, 0.290, 0.217, 0.287],
    ("gxattack", "delta_gea"): [0.181, 0.267, 0.186, 0.157, 0.149, 0.088, 0.142],
    ("gxattack", "cosine"): [0.921, 0.975, 0.980, 0.976, 0.978, 0.988, 0.971],
    ("gxattack", "flips"): [3.30, 5.62, 6.68, 5.90, 6.56, 5.94, 7.02],
    ("gxattack", "delta_label"): [0.000, 0.002, 0.001, 0.001, 0.001, 0.000, 0.001],
    ("gxattack", "delta_prob"): [0.106, 0.140, 0.163, 0.150, 0.143, 0.089, 0.147],
    ("flip", "gea_clean"): _CLEAN,
    ("flip", "gea_attacked"): [0.640, 0.638, 0.493, 0.467, 0.438, 0.306, 0.429],
    ("flip", "delta_gea"): [0.038, 0.001, 0.001, 0.002, 0.001, 0.000, 0.000],
    ("flip", "cosine"): [0.800, 0.945, 0.964, 0.943, 0.966, 0.978, 0.981],
    ("flip", "flips"): [15.0] * 7,
    ("flip", "delta_label"): [0.051, 0.011, 0.012, 0.009, 0.004, 0.002, 0.004],
    ("flip", "delta_prob"): [0.048, 0.009, 0.006, 0.008, 0.006, 0.003, 0.003],
    ("rewire", "gea_clean"): _CLEAN,
    ("rewire", "gea_attacked"): [0.149, 0.045, 0.069, 0.067, 0.020, 0.013, 0.020],
    ("rewire", "delta_gea"): [0.530, 0.596, 0.425, 0.402, 0.419, 0.293, 0.409],
    ("rewire", "cosine"): [0.723, 0.941, 0.975, 0.959, 0.951, 0.970, 0.967],
    ("rewire", "flips"): [16.0] * 7,
    ("rewire", "delta_label"): [0.274, 0.199, 0.202, 0.184, 0.214, 0.159, 0.274],
    ("rewire", "delta_prob"): [0.234, 0.210, 0.198, 0.200, 0.221, 0.174, 0.259],
}
# The paper's edge counts take each direction once.
_TABLE3 = {
    "nodes": [59, 299, 521, 511, 489, 492, 1018],
    "arcs": [164, 970, 1432, 1314, 1664, 1898, 3374],
    "degree": [2.8, 3.2, 2.7, 2.6, 3.4, 3.9, 3.3],
}


def beside_table1(table: pd.DataFrame) -> pd.DataFrame:
    return _beside(table, _TABLE1, ["attack", "metric"])


def beside_table3(table: pd.DataFrame) -> pd.DataFrame:
    return _beside(table, _TABLE3, ["metric"])


def _beside(table: pd.DataFrame, figures: dict, keys: list[str]) -> pd.DataFrame:
    """`table` with a column `paper`, empty where the paper has no such figure."""
    paper = pd.DataFrame(figures, _DATASETS).T.stack().rename("paper")
    return table.join(paper, on=[*keys, "dataset"])
