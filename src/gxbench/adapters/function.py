"""A plain function as an explainer."""

from collections.abc import Callable
from typing import Any, Self

from pydantic import Field
from torch import Tensor, nn

from gxbench.adapters.outside import OutsideExplainer, Scored
from gxbench.adapters.views import View
from gxbench.engine.predictor import Predictor


class FunctionExplainer(OutsideExplainer):
    """`function(model, x, edge_index, target)` returns one score per column of `edge_index`, or per node."""

    function: Callable[[nn.Module, Tensor, Tensor, int], Any] = Field(exclude=True)
    scores_nodes: bool = False

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def prepared(self, predictor: Predictor, seed: int) -> Self:
        self.require_one_node_type(predictor)
        return self

    def score(self, view: View, target: int, label: int) -> Scored:
        return "nodes" if self.scores_nodes else "arcs", self.function(*view.inputs(), target)
