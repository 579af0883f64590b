"""The explainer interface."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, Literal, Self, TypeGuard

from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.engine.predictor import Predictor
from gxbench.explainers.common.tolerance import tolerant
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.graph.spaces import SpaceName
from gxbench.support.errors import InputError
from gxbench.support.settings import Method
from gxbench.tasks.level import LevelName

# Weights of the free edges -> (the targets' outputs, an importance per scope edge).
Relaxation = Callable[[Tensor], tuple[Tensor, Tensor]]


class Explainer(Method):
    """Scores the items of scopes. Its fields are its hyperparameters; it never sees labels or ground truth."""

    stochastic: ClassVar[bool] = False  # does `explain` use its seed?
    queries: ClassVar[int] = 1024  # how many explanations a search can afford for each flip
    batched: ClassVar[bool] = True  # does `explain` gain from several scopes at once?
    levels: ClassVar[tuple[LevelName, ...]] = ("node", "link", "graph")  # the targets that it can explain
    # What it can score, the first by default. For more than edges, `explain` must score `scopes.items`.
    spaces: ClassVar[tuple[SpaceName, ...]] = ("edges",)
    regresses: ClassVar[bool] = True  # can it explain a regression?
    # For certificates, which trust neither in a subclass that does not repeat it. What it reads besides the scope:
    # the target's output, or its nodes' embeddings or degrees; None for anything. And whether its scores on a graph
    # are the same at any place in a list.
    reads: ClassVar[Literal["output", "embeddings", "degrees"] | None] = None
    placeless: ClassVar[bool] = False

    rank_by: Literal["support", "magnitude"] = "support"  # where the scores are signed

    @classmethod
    def __pydantic_init_subclass__(cls, **kwargs: Any) -> None:
        """An exception in a user's explainer costs one explanation. In one of ours, it is a fault to be seen."""
        if "explain" in vars(cls) and not cls.__module__.startswith("gxbench."):
            cls.explain = tolerant(cls.explain)  # type: ignore[method-assign]

    @property
    def thread_safe(self) -> bool:
        return True

    @property
    def crop_hops(self) -> int | None:
        """Once fitted: the hops of the crop that is all it is shown, if it is shown one."""
        return None

    def holds_on(self, predictor: Predictor, reported: Variants) -> bool:
        """Whether its own shortcuts give the exact scores on a sample of these graphs."""
        return True

    def without_shortcuts(self) -> Self:
        return self

    def require(self, predictor: Predictor) -> None:
        """Refuse a task that this explainer is not made for."""
        if (level := predictor.level.name) not in self.levels:
            raise InputError(
                f"explainer {self.name} cannot explain a {level}-level model, only {' and '.join(self.levels)} level"
            )
        if (space := predictor.space.name) not in self.spaces:
            raise InputError(
                f"explainer {self.name} cannot explain {space}, only {' and '.join(self.spaces)}"
            )
        if predictor.task.regression and not self.regresses:
            raise InputError(f"explainer {self.name} cannot explain a regression model")

    def fit(self, predictor: Predictor, seed: int) -> Self:
        """A copy that is ready to explain this model; `self` if there is nothing to learn."""
        return self

    @abstractmethod
    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        """Why does each scope's target get its class in `labels`?

        A scope's scores may depend on `seed`, its target and its flips, but not on the rest of the batch.
        """

    def ranked(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        """`explain`, as everything that ranks edges calls it."""
        found = self.explain(predictor, scopes, labels, seed)
        return replace(found, by_magnitude=True) if found.signed and self.rank_by == "magnitude" else found


class RelaxableExplainer(Explainer):
    """An explainer whose scores are differentiable in the edge weights, so that GXAttack can attack it."""

    @abstractmethod
    def relax(self, predictor: Predictor, scopes: Scopes, labels: Tensor) -> Relaxation:
        """The explanation as a function of the weights of `scopes.free`."""

    def evenly(self, importance: Tensor) -> Tensor:
        """Importances on a scale where equal differences count equally, in the same order."""
        return importance


def has_gradients(explainer: Explainer, predictor: Predictor) -> TypeGuard[RelaxableExplainer]:
    """A relaxation scores edges, so it says nothing about an explanation of nodes or features."""
    return isinstance(explainer, RelaxableExplainer) and predictor.space.name == "edges"
