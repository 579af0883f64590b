"""A plain function as an explainer."""

from collections.abc import Callable
from inspect import signature
from typing import Any, Self

from pydantic import Field
from torch import Tensor

from gxbench.adapters.outside import OutsideExplainer, Scored
from gxbench.adapters.views import View
from gxbench.engine.predictor import Predictor


class FunctionExplainer(OutsideExplainer):
    """`function(model, x, edge_index, target)` returns one score per column of `edge_index`, or per node.

    `model(x, edge_index)[target]` is the output to explain. It gets `batch` or `edge_label_index` if it names it.
    """

    function: Callable[..., Any] = Field(exclude=True)
    scores_nodes: bool = False

    @property
    def name(self) -> str:
        return getattr(self.function, "__name__", type(self.function).__name__)

    def prepared(self, predictor: Predictor, seed: int) -> Self:
        self.require_one_node_type(predictor)
        return self

    def score(self, view: View, label: Tensor) -> Scored:
        readout = view.predictor.level.argument
        asked = (
            {readout: view.readout[readout]}
            if readout and readout in signature(self.function).parameters
            else {}
        )
        return "nodes" if self.scores_nodes else "arcs", self.function(
            *view.inputs(), int(view.rows[0]), **asked
        )
