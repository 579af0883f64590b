"""How closely generated graphs resemble the real ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Any

import pandas as pd

from gxbench.api.synhin import synhin
from gxbench.datasets.synhin.presets import GRAPHLETS, PRESETS
from gxbench.datasets.synhin.reference import ks_distance
from gxbench.heterogeneous.extraction import extract
from gxbench.heterogeneous.graphlets import count_graphlets


def resemblance(options: Mapping[str, Any], seeds: Sequence[int]) -> pd.DataFrame:
    """For each preset, with and without merged labelled nodes. `options` go to `synhin`.

    `ks_near` and `ks_far` compare the degrees at a relation's two ends. A graphlet's metric is its count
    over the real graph's.
    """
    rows = [
        (name, "multi" if multi_label else "single", relation, seed, metric, value)
        for name, multi_label, seed in product(PRESETS, (False, True), seeds)
        for relation, metric, value in _compare(name, {**options, "multi_label": multi_label, "seed": seed})
    ]
    return pd.DataFrame(rows, columns=["reference", "labels", "relation", "seed", "metric", "value"])


def _compare(name: str, options: Mapping[str, Any]) -> Iterator[tuple[str, str, float]]:
    data = synhin(name, features=1, **options)
    for ours, real in zip(extract(data).relations, PRESETS[name].relations, strict=True):
        relation = f"{real.near}-{real.far}"
        yield relation, "ks_near", ks_distance(ours.near_degrees, real.near_degrees)
        yield relation, "ks_far", ks_distance(ours.far_degrees, real.far_degrees)
    if name in GRAPHLETS:
        for graphlet, count in count_graphlets(data).items():
            yield "all", f"{graphlet}_ratio", count / GRAPHLETS[name][graphlet]
