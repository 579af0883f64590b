"""How far from a target an edit can still change its explanation or the measure of it."""

from gxbench.engine.crops.program import Reach
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.base import Explainer


def influence(predictor: Predictor, explainer: Explainer) -> Reach | None:
    """A crop that holds the scope and all that the model and the explainer read; None for the whole graph.

    The model's own reach has passed the engine's trials. Removing edges of the scope only shrinks that crop, so it
    also holds all that faithfulness reads.
    """
    if (model := predictor.general.reach) is None:
        return None
    depth, reads = predictor.depth, vars(type(explainer)).get("reads")
    if reads == "output":
        read = model[:2]
    elif reads == "embeddings":
        read = depth + model.hops, model.induced
    elif reads == "degrees":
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
    return vars(type(explainer)).get("placeless", False)
