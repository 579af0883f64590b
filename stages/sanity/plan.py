"""The `sanity` block of `params.yaml`."""

from typing import Annotated, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from gxbench.datasets.shapeggen import PAPER
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.grad import Grad
from gxbench.explainers.gradcam import GradCAM
from gxbench.explainers.guidedbp import GuidedBP
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.models.classifier import Training
from gxbench.randomisation.base import RandomisationTest
from gxbench.randomisation.emprt import EnhancedMPRT
from gxbench.randomisation.meta import Perturbations
from gxbench.randomisation.mprt import MPRT
from gxbench.randomisation.smprt import SmoothMPRT
from gxbench.support.settings import Settings
from stages.common.params import Seeds

Counts = Annotated[list[PositiveInt], Field(min_length=1)]


class Pair(Settings):
    dataset: Literal[tuple(PAPER)]  # type: ignore[valid-type]
    model: Literal["gcn", "gin", "sage", "residual", "plain"]
    layers: int = Field(default=2, ge=1, le=16)

    @property
    def model_name(self) -> str:
        return f"{self.model}-{self.layers}"


class Explainers(Settings):
    """Those that are fast enough for every experiment. All but Grad may be left out."""

    grad: Grad
    guidedbp: GuidedBP | None = None
    gradcam: GradCAM | None = None
    ig: IntegratedGradients | None = None
    pgexplainer: PGExplainer | None = None

    def chosen(self) -> list[Explainer]:
        return [explainer for _, explainer in self if explainer is not None]


class Deep(Settings):
    dataset: Literal[tuple(PAPER)]  # type: ignore[valid-type]
    layers: int = Field(ge=2, le=16)
    seeds: Seeds
    pools: PositiveInt  # behind its complexity curves, which explain every member at every step

    @property
    def pairs(self) -> list[Pair]:
        return [
            Pair(dataset=self.dataset, model=model, layers=self.layers) for model in ("residual", "plain")
        ]


class Experiments(Settings):
    seeds: Seeds
    deep: Deep
    samples: Counts
    added_noise: Annotated[list[PositiveFloat], Field(min_length=1)]
    gnnexplainer: GNNExplainer | None  # too slow for anything but the ranking


class MetaEvaluation(Settings):
    seeds: Seeds  # one per iteration
    perturbations: Perturbations


class Common(Settings):
    pairs: list[Pair] = Field(min_length=1)
    training: Training
    targets: int = Field(ge=2)
    explainers: Explainers
    samples: PositiveInt
    bins: list[Annotated[int, Field(ge=2)]]

    def tests(self) -> dict[str, RandomisationTest]:
        """The contenders."""
        return {
            "MPRT": MPRT(),
            "MPRT, bottom-up": MPRT(order="bottom-up"),
            "sMPRT": SmoothMPRT(samples=self.samples),
            "eMPRT": EnhancedMPRT(),
            "eMPRT, per scope": EnhancedMPRT(pool=1),
        }

    def variants(self) -> dict[str, RandomisationTest]:
        """Tests that need no explanations beyond those of the contenders."""
        return {
            **{f"MPRT, {name}": MPRT(similarity=name) for name in ("pearson", "mse")},
            **{f"eMPRT, {bins} bins": EnhancedMPRT(bins=bins) for bins in self.bins},
            **{f"eMPRT, {name}": EnhancedMPRT(complexity=name) for name in ("shares", "evenness")},
            **{f"eMPRT, {name}": EnhancedMPRT(scores=name) for name in ("absolute", "normalised")},
        }


class Plan(Settings):
    common: Common
    experiments: Experiments
    meta_evaluation: MetaEvaluation
