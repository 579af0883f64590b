"""How far from a target an edit can still change its explanation or the measure of it."""

from gxbench.engine.crops.program import Reach
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer
from gxbench.explainers.fixed_hash import FixedHash
from gxbench.explainers.gnnexplainer import GNNExplainer
from gxbench.explainers.grad import Grad
from gxbench.explainers.gradcam import GradCAM
from gxbench.explainers.guidedbp import GuidedBP
from gxbench.explainers.ig import IntegratedGradients
from gxbench.explainers.low_degree import LowDegree
from gxbench.explainers.nearest import Nearest
from gxbench.explainers.occlusion import Occlusion
from gxbench.explainers.pgexplainer import PGExplainer
from gxbench.explainers.pgm import PGMExplainer
from gxbench.explainers.random import RandomScores
from gxbench.explainers.refined import Refined
from gxbench.explainers.shapley import Shapley
from gxbench.explainers.subgraphx import SubgraphX

# These go by the exact class: a subclass may read anything, as may an explainer that is not listed.
_READ_THE_OUTPUT = (
    FixedHash, GNNExplainer, Grad, GuidedBP, IntegratedGradients, Nearest, Occlusion, RandomScores, Refined,
    Shapley, SubgraphX,
)  # fmt: skip
_READ_THE_SCOPES_EMBEDDINGS = (GradCAM, PGExplainer, PGMExplainer)
_READ_THE_SCOPES_DEGREES = (LowDegree,)
# Their scores on a graph do not depend on its place in a list.
_PLACELESS = (
    GNNExplainer, Grad, GradCAM, GuidedBP, IntegratedGradients, LowDegree, Occlusion, PGExplainer, Refined, Shapley,
)  # fmt: skip


def influence(predictor: Predictor, explainer: Explainer) -> Reach | None:
    """A crop that holds the scope and all that the model and the explainer read; None for the whole graph.

    The model's own reach has passed the engine's trials. Removing edges of the scope only shrinks that crop, so it
    also holds all that faithfulness reads.
    """
    if (model := predictor.general.reach) is None:
        return None
    depth, kind = predictor.depth, type(explainer)
    if kind in _READ_THE_OUTPUT:
        read = model[:2]
    elif kind in _READ_THE_SCOPES_EMBEDDINGS:
        read = depth + model.hops, model.induced
    elif kind in _READ_THE_SCOPES_DEGREES:
        read = depth + 1, False
    elif explainer.crop_hops is not None:
        read = explainer.crop_hops, True
    else:
        return None
    # A crop of one more hop holds the induced one, so tuples compare as crops do.
    hops, induced = max((depth, True), model[:2], read)
    both_ways = model.both_ways or predictor.graph.flow != "forward"
    return Reach(hops, induced or both_ways, both_ways)


def is_placeless(explainer: Explainer) -> bool:
    return type(explainer) in _PLACELESS
