"""A plain function as an explainer."""

from collections.abc import Callable
from inspect import signature
from typing import Any, Self

from pydantic import Field
from torch import Tensor

from gxbench.adapters.outside import OutsideExplainer, Scored
from gxbench.adapters.views import View
from gxbench.engine.predictor import Predictor
from gxbench.graph.spaces import SpaceName


class FunctionExplainer(OutsideExplainer):
    """`function(model, x, edge_index, target)` returns one score per column of `edge_index`, or per node.

    `model(x, edge_index)[target]` is the output to explain. It gets `batch` or `edge_label_index` if it names it.
    """

    function: Callable[..., Any] = Field(exclude=True)
    scores_nodes: bool = False
    scores_features: bool = False  # it returns a score for each entry of x

    @property
    def spaces(self) -> tuple[SpaceName, ...]:  # type: ignore[override]
        if self.scores_features:
            return "features", "nodes", "edges"
        return ("edges", "nodes") if self.scores_nodes else ("edges",)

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
        found = self.function(*view.inputs(), int(view.rows[0]), **asked)
        return "features" if self.scores_features else "nodes" if self.scores_nodes else "arcs", found
