"""Whatever the user passes as an explainer or an attack, as one of our objects."""

from collections.abc import Callable
from typing import TypeAlias

from torch_geometric import explain

from gxbench.adapters.function import FunctionExplainer
from gxbench.adapters.pyg import PyGExplainer
from gxbench.attacks.common.base import Attack
from gxbench.explainers.common.base import Explainer
from gxbench.support.errors import InputError
from gxbench.support.registry import method_class

AnyExplainer: TypeAlias = str | Explainer | explain.Explainer | Callable


def as_explainer(explainer: AnyExplainer) -> Explainer:
    if isinstance(explainer, str):
        return method_class("explainer", explainer, Explainer)()  # type: ignore[type-abstract]
    if isinstance(explainer, Explainer):
        return explainer
    if isinstance(explainer, explain.Explainer):
        return PyGExplainer(explainer=explainer)
    if hasattr(explainer, "get_explanation_node"):
        raise InputError("wrap a GraphXAI explainer: gxbench.GraphXAIExplainer(build=lambda model: ...)")
    if isinstance(explainer, type | explain.ExplainerAlgorithm) or not callable(explainer):
        raise InputError(
            "explainer must be a name, a gxbench explainer object, a torch_geometric.explain.Explainer or a "
            f"function, got {explainer!r}"
        )
    return FunctionExplainer(function=explainer)


def as_attack(attack: str | Attack) -> Attack:
    if isinstance(attack, str):
        return method_class("attack", attack, Attack)()  # type: ignore[type-abstract]
    if not isinstance(attack, Attack):
        raise InputError(f"attack must be a name or a gxbench attack object, got {attack!r}")
    return attack
