"""The claims made for image models, each as a quantity per run that is positive if the claim is true."""

from typing import NamedTuple

import pandas as pd

from gxbench.report.tidy import interval
from stages.common.markdown import select
from stages.common.verdicts import POSITIVE, within
from stages.sanity.results import RUN, Results, per_run


class Claim(NamedTuple):
    text: str
    quantity: str
    values: pd.Series


def verdict(values: pd.Series) -> str:
    estimate = pd.DataFrame([interval(values)], columns=["mean", "low", "high"])
    return within(estimate, POSITIVE).item()


def claims(results: Results) -> dict[str, list[Claim]]:
    return {
        "Layer order": _layer_order(results),
        "Noise": _noise(results),
        "Number of samples": _samples(results),
        "Complexity": _complexity(results),
        "Rankings": _rankings(results),
        "Reliability": _reliability(results),
    }


def noise_gain(results: Results, test: str) -> pd.Series:
    """How much better the explainers score with added noise, on average over them and over its levels."""
    scores = per_run(results.with_and_without_noise(test), "x")
    change = scores.drop(columns=0).mean(axis=1) - scores[0]
    return change if results.plan.common.tests()[test].higher_is_better else -change


def disagreement(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """Per run, the share of pairs of explainers that the two put in opposite orders, ties aside."""
    return (1 - first.corrwith(second, axis=1, method="kendall")) / 2


def _layer_order(results: Results) -> list[Claim]:
    def excess(explainer: str | list[str]) -> pd.DataFrame:
        records = results.records("order", "similarity", explainer=explainer)
        # Both orders start from the same model and end at the same one.
        between = per_run(records[(records.x > 0) & (records.x < records.x.max())], "test")
        return (between["MPRT"] - between["MPRT, bottom-up"]).unstack("model")

    residual, plain = (pair.model_name for pair in results.plan.experiments.deep.pairs)
    explanations, outputs = excess(results.explainers), excess("model")
    return [
        Claim(
            "Top-down randomising leaves more of the model's output intact",
            "correlation with the trained output, top-down minus bottom-up, with skip connections",
            outputs[residual],
        ),
        Claim(
            "Top-down randomising leaves more of the explanation intact",
            "similarity, top-down minus bottom-up, with skip connections",
            explanations[residual],
        ),
        Claim(
            "Skip connections are the cause",
            "that gap with skip connections minus the gap without",
            explanations[residual] - explanations[plain],
        ),
    ]


def _noise(results: Results) -> list[Claim]:
    scores = per_run(results.records("ranking", "score", test="MPRT"), "explainer")
    gain = {test: noise_gain(results, test) for test in results.contenders}
    return [
        Claim("Added noise flatters an explainer under MPRT", "fall in similarity with noise", gain["MPRT"]),
        Claim(
            "Random scores beat real explainers under MPRT",
            "the explainers' mean similarity minus that of random scores",
            results.ranking("MPRT").mean(axis=1) - scores["random"],
        ),
        Claim(
            "sMPRT is flattered less",
            "fall in similarity under bottom-up MPRT minus that under sMPRT",
            gain["MPRT, bottom-up"] - gain["sMPRT"],
        ),
        Claim("eMPRT penalises added noise", "fall in the eMPRT score with noise", -gain["eMPRT"]),
    ]


def _samples(results: Results) -> list[Claim]:
    gaps, scores = (
        per_run(results.records("samples", "disagreement"), "x"),
        results.records("samples", "score"),
    )
    few, many = gaps.columns.min(), gaps.columns.max()
    return [
        Claim(
            "sMPRT grows more consistent with N",
            f"gap between two draws of the noise, at N = {few:g} minus at N = {many:g}",
            gaps[few] - gaps[many],
        ),
        Claim(
            "sMPRT's ranking depends on N",
            f"share of explainer pairs that swap between N = {few:g} and N = {many:g}",
            disagreement(*(per_run(select(scores, x=count), "explainer") for count in (few, many))),
        ),
    ]


def _complexity(results: Results) -> list[Claim]:
    def ends(records: pd.DataFrame) -> pd.DataFrame:
        return records.sort_values("x").groupby([*RUN, "explainer"]).value.agg(["first", "last"])

    curves = results.records("curves", "complexity", explainer=[*results.explainers, "random"])
    random_model = ends(curves)["last"].unstack("explainer")
    output = ends(results.records("curves", "output_entropy"))
    real = select(curves, explainer=results.explainers).sort_values("x").groupby([*RUN, "explainer"]).value
    return [
        Claim(
            "Randomising raises the entropy of the model's output",
            "its rise in nats",
            output["last"] - output["first"],
        ),
        Claim(
            "Randomising raises the complexity of explanations",
            "the explainers' mean eMPRT score",
            results.ranking("eMPRT").mean(axis=1),
        ),
        Claim(
            "Complexity curves have no shape to rely on",
            "share of curves that both rise and fall",
            (~(real.is_monotonic_increasing | real.is_monotonic_decreasing)).groupby(RUN).mean(),
        ),
        Claim(
            "Explanations of a random model stay short of full complexity",
            "entropy of random scores minus the explainers' mean, on the random model",
            random_model["random"] - random_model[results.explainers].mean(axis=1),
        ),
        Claim(
            "Uniform random scores are not the most complex",
            "the most complex explainer's entropy minus theirs, on the random model",
            random_model[results.explainers].max(axis=1) - random_model["random"],
        ),
    ]


def _rankings(results: Results) -> list[Claim]:
    quantity, mprt = "share of explainer pairs that swap", -results.ranking("MPRT, bottom-up")
    return [
        Claim(
            "sMPRT ranks explainers unlike bottom-up MPRT",
            quantity,
            disagreement(mprt, -results.ranking("sMPRT")),
        ),
        Claim(
            "eMPRT ranks explainers unlike bottom-up MPRT",
            quantity,
            disagreement(mprt, results.ranking("eMPRT")),
        ),
    ]


def _reliability(results: Results) -> list[Claim]:
    aspects = {
        "reliable": ("MC", results.criterion("mc")),
        "resilient to noise": ("mean of minor IAC and IEC", results.criterion("iac_minor", "iec_minor")),
        "reactive to disruption": (
            "mean of disruptive IAC and IEC",
            results.criterion("iac_disruptive", "iec_disruptive"),
        ),
    }
    return [
        Claim(f"{test} is more {aspect} than MPRT", f"{name}, {test} minus MPRT", table[test] - table["MPRT"])
        for test in ("sMPRT", "eMPRT")
        for aspect, (name, table) in aspects.items()
    ]
