"""The study's figures. Lines and dots are means over runs; bands and bars are one standard error."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from gxbench.randomisation.emprt import EnhancedMPRT
from gxbench.report.style import COLOURS, MARKERS, figure
from stages.common.markdown import select
from stages.sanity.results import Results

# Clockwise from the top.
AREA_AXES = {
    "iac_disruptive": "IAC\ndisruptive",
    "iec_minor": "IEC\nminor",
    "iec_disruptive": "IEC\ndisruptive",
    "iac_minor": "IAC\nminor",
}


def layer_order(results: Results, path: Path) -> None:
    records, columns = results.records("order", "similarity"), ["model", *results.explainers]
    models = records.model.unique()
    with figure(path, len(models), len(columns), (12, 5), sharex=True, sharey=True) as (drawing, axes):
        for row, model in zip(axes, models, strict=True):
            for panel, explainer in zip(row, columns, strict=True):
                chosen = select(records, model=model, explainer=explainer)
                _lines(panel, chosen.replace({"test": {"MPRT": "MPRT, top-down"}}), "test")
                panel.set_title("the model's output" if explainer == "model" else explainer)
            row[0].set_ylabel(f"{model}\ncorrelation with trained")
        for panel in axes[-1]:
            panel.set_xlabel("layers randomised")
        _finish(drawing, axes[0, 0], "Layer order, with skip connections (top) and without")


def samples(results: Results, path: Path) -> None:
    with figure(path, 1, 3, (11, 3.6), sharex=True) as (drawing, axes):
        score, gap, cost = axes[0]
        _lines(score, results.records("samples", "score"), "explainer")
        _lines(gap, results.records("samples", "disagreement"), "explainer")
        counts = results.records("samples", "explanations").groupby("x").value.mean()
        cost.plot(counts, color="black", marker="o", markersize=4)
        cost.axhline(counts.iloc[0] / counts.index[0], color="grey", linestyle=":")
        cost.annotate("MPRT", (counts.index[-1], counts.iloc[0] / counts.index[0]), ha="right", va="bottom")
        score.set(xscale="log", xlabel="N", title="Score (lower is better)")
        gap.set(xlabel="N", title="Gap between two draws of the noise")
        cost.set(yscale="log", xlabel="N", title="Cost: explanations per target")
        _finish(drawing, score, "sMPRT as the number of samples grows")


def added_noise(results: Results, path: Path) -> None:
    with figure(path, 1, len(results.contenders), (12.5, 3.6)) as (drawing, axes):
        for panel, test in zip(axes[0], results.contenders, strict=True):
            _lines(panel, results.with_and_without_noise(test), "explainer")
            panel.axhline(0, color="grey", linestyle=":")
            panel.set(title=_titled(results, test), xlabel="noise / spread of the scores")
        _finish(drawing, axes[0, 0], "Scores when noise is added to an explainer")


def complexity_curves(results: Results, path: Path) -> None:
    curves = results.records("curves", "complexity", explainer=[*results.explainers, "random"])
    outputs, pairs = (
        results.records("curves", "output_entropy"),
        curves.groupby(["dataset", "model"], sort=False),
    )
    with figure(path, 2, len(pairs), (12.5, 5.4), sharex="col", sharey="row", height_ratios=[2, 1]) as (
        drawing,
        axes,
    ):
        for (top, bottom), ((dataset, model), records) in zip(axes.T, pairs, strict=True):
            _lines(top, records, "explainer")
            top.axhline(np.log(EnhancedMPRT().bins), color="grey", linestyle=":")
            top.set_title(f"{model} on {dataset}")
            _lines(bottom, select(outputs, dataset=dataset, model=model), "explainer")
            bottom.set(xticks=records.x.unique(), xlabel="layers randomised")
        axes[0, 0].set_ylabel("entropy of the scores")
        axes[1, 0].set_ylabel("entropy of the output")
        _finish(drawing, axes[0, 0], "Complexity, bottom-up; the dotted line is its maximum")


def emprt_variants(results: Results, path: Path) -> None:
    tests = [test for test in results.reliability.test.unique() if test.startswith("eMPRT")]
    with figure(path, 1, 2, (10, 5.6), sharey=True, width_ratios=[2, 1]) as (drawing, axes):
        rise, reliability = axes[0]
        for index, explainer in enumerate(results.explainers):
            scores = results.records("ranking", "score", explainer=explainer)
            shift = 0.7 * ((index + 0.5) / len(results.explainers) - 0.5)
            _dots(rise, scores, "test", tests, shift, label=explainer, **_look(index))
        _dots(reliability, results.criterion("mc").melt(), "test", tests, color="black", marker="o")
        rise.axvline(0, color="grey", linestyle=":")
        reliability.axvline(0.5, color="grey", linestyle=":")
        rise.set_xlabel("rise in complexity")
        reliability.set_xlabel("MC (dotted: a constant test)")
        _finish(drawing, rise, "Variants of eMPRT")


def ranking(results: Results, path: Path) -> None:
    with figure(path, 1, len(results.contenders), (12.5, 3.8), sharey=True) as (drawing, axes):
        for panel, test in zip(axes[0], results.contenders, strict=True):
            scores = results.records("ranking", "score", test=test)
            explainers, pairs = (
                list(scores.explainer.unique()),
                scores.groupby(["dataset", "model"], sort=False),
            )
            for index, ((dataset, model), records) in enumerate(pairs):
                shift = 0.6 * ((index + 0.5) / len(pairs) - 0.5)
                _dots(
                    panel,
                    records,
                    "explainer",
                    explainers,
                    shift,
                    label=f"{model} on {dataset}",
                    **_look(index),
                )
            panel.axvline(0, color="grey", linestyle=":")
            panel.set_title(_titled(results, test))
        _finish(drawing, axes[0, 0], "The explainers under each test")


def meta_evaluation(results: Results, path: Path) -> None:
    pairs, tests = results.reliability.groupby(["dataset", "model"], sort=False), results.contenders
    corners = np.array([[0, 1, 0, -1], [1, 0, -1, 0]])
    with figure(path, len(pairs), len(tests), (2.6 * len(tests), 2.7 * len(pairs) + 0.6)) as (drawing, axes):
        for row, ((dataset, model), records) in zip(axes, pairs, strict=True):
            for panel, test in zip(row, tests, strict=True):
                means = select(records, test=test).pivot_table("value", "perturbation", "metric")
                panel.fill(*corners, color="#e4e4e4", label="a perfect test")
                for colour, (noise, criteria) in zip(COLOURS, means.iterrows(), strict=False):
                    area = corners * criteria[list(AREA_AXES)].to_numpy()
                    panel.fill(
                        *area, facecolor=(colour, 0.35), edgecolor=colour, label=f"noise on the {noise}"
                    )
                for place, label in zip(corners.T, AREA_AXES.values(), strict=True):
                    panel.plot([0, place[0]], [0, place[1]], color="grey", linewidth=0.5)
                    panel.text(*1.24 * place, label, ha="center", va="center", fontsize=7.5)
                panel.set(xlim=(-1.5, 1.5), ylim=(-1.5, 1.5), aspect=1)
                panel.set_title(f"{test} (MC {means.mc.mean():.2f})\n{model} on {dataset}")
                panel.set_axis_off()
        _finish(drawing, axes[0, 0], "Meta-evaluation: a larger area is a more reliable test")


FIGURES = [meta_evaluation, layer_order, added_noise, samples, complexity_curves, emprt_variants, ranking]


def _lines(panel: Axes, records: pd.DataFrame, key: str) -> None:
    for index, (name, chosen) in enumerate(records.groupby(key, sort=False)):
        mean, error = chosen.groupby("x").value.agg(["mean", "sem"]).T.to_numpy()
        x, look = np.unique(chosen.x), _look(index if name != "model" else COLOURS.index("#000000"))
        panel.plot(x, mean, label=name, markersize=4, **look)
        panel.fill_between(x, mean - error, mean + error, color=look["color"], alpha=0.15, linewidth=0)


def _dots(
    panel: Axes, records: pd.DataFrame, key: str, names: list[str], shift: float = 0, **look: Any
) -> None:
    mean, error = records.groupby(key).value.agg(["mean", "sem"]).reindex(names).T.to_numpy()
    places = np.arange(len(names))
    panel.errorbar(mean, places + shift, xerr=error, linestyle="", markersize=4, linewidth=1, **look)
    panel.set_yticks(places, names)
    panel.set_yticks(places + 0.5, minor=True)
    panel.set_ylim(len(names) - 0.5, -0.5)
    panel.tick_params(axis="y", which="minor", length=0)
    panel.grid(axis="y", which="minor")


def _look(index: int) -> dict:
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[index % len(MARKERS)]}


def _titled(results: Results, test: str) -> str:
    return (
        f"{test}\n({'higher' if results.plan.common.tests()[test].higher_is_better else 'lower'} is better)"
    )


def _finish(drawing: Figure, legend_from: Axes, title: str) -> None:
    handles, labels = legend_from.get_legend_handles_labels()
    drawing.legend(handles, labels, loc="outside lower center", ncols=len(labels))
    drawing.suptitle(title)
