"""The threat model `analogue`: a molecule may become another by a chemist's edits, if its prediction stays."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor
from torch_geometric.data import Data

from gxbench.datasets.molecules.analogues import Analogue
from gxbench.datasets.molecules.featurising import Featuriser
from gxbench.engine.predictor import Predictor
from gxbench.graph.graph import Variants
from gxbench.support.errors import InputError
from gxbench.support.failures import current_log, logging_to, one_line


class Candidate(NamedTuple):
    analogue: Analogue
    graph: Data


@dataclass(frozen=True, eq=False)
class Molecule:
    """One target, and the referee of its analogues.

    The measure's random draws do not go by an analogue's place in a list. Some explainers' do, so analogues are
    evaluated apart from any other target's.
    """

    predictor: Predictor
    featuriser: Featuriser
    target: int
    graph: Data
    output: Tensor  # [1, columns]
    labels: Tensor  # [1]
    k: int

    @property
    def original(self) -> Analogue:
        return Analogue.original(self.graph.smiles)

    def featurised(self, analogues: Iterable[Analogue]) -> Iterator[Candidate]:
        for analogue in analogues:
            graph = self.featuriser(analogue.smiles, self.graph)
            if graph is not None and len(graph.x) >= len(analogue.atoms):
                yield Candidate(analogue, graph)

    def on(self, candidates: Sequence[Candidate]) -> Predictor:
        try:
            return self.predictor.on((each.graph for each in candidates), placeless=True)
        except (IndexError, RuntimeError) as error:
            raise InputError(
                f"the model fails on an analogue of {self.graph.smiles} with {one_line(error)}; let featurise= "
                "return None for a molecule that the model cannot take"
            ) from error

    def admits(self, edited: Predictor, output: Tensor) -> np.ndarray:
        """Per graph of `edited`: the prediction is kept, and a top set's worth of items is left."""
        kept = self.predictor.task.kept(self.output.expand_as(output), output).numpy()
        return kept & (edited.scopes(Variants.clean(edited.targets)).items.sizes >= max(self.k, 2))

    @contextmanager
    def naming_failures(self, candidates: Sequence[Candidate]) -> Iterator[None]:
        """An explainer that fails inside knows only the candidate's place."""
        outer, inner = current_log(), []  # type: ignore[var-annotated]
        with logging_to(None if outer is None else inner):
            yield
        if outer is not None:
            outer += [
                each._replace(target=self.target, molecule=candidates[each.target].analogue.smiles)
                for each in inner
            ]
