"""A bench whose attacks edit molecules, where the plain one's flip edges."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from torch import Tensor
from torch.utils.data import Dataset
from torch_geometric.data import Data

from gxbench.attacks.common.analogue_search import Effort, at_random, most_misleading
from gxbench.attacks.common.base import Attack
from gxbench.attacks.local import LocalFlipping
from gxbench.attacks.search import Search
from gxbench.attacks.worst_case import WorstCase
from gxbench.auditing.analogue_rows import Explained, analogue_tables, tracked
from gxbench.auditing.bench import Bench, Outcome
from gxbench.auditing.certificates.analogues import AnalogueSpace
from gxbench.auditing.faithfulness_rows import status_under
from gxbench.auditing.subject import Subject
from gxbench.auditing.targets import GraphIds
from gxbench.core.ragged import Ragged
from gxbench.datasets.molecules.analogues import reordered
from gxbench.datasets.molecules.featurising import Featurise, Featuriser, from_smiles, node_numbers
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.graph.graph import Variants
from gxbench.metrics.clean_results import CleanResults
from gxbench.metrics.cosine import cosine
from gxbench.metrics.faithfulness import FaithfulnessMeter
from gxbench.support.errors import InputError
from gxbench.support.failures import FAILED
from gxbench.support.progress import portions
from gxbench.support.seeds import derive, uniform
from gxbench.threats.analogue import Candidate, Molecule
from gxbench.threats.threat import Threat

_ROUNDING = 1e-3  # of an explanation's largest score


def threat_and_budget(data: Any, threat: str | None, budget: int | None) -> tuple[str, int]:
    """Edge flips make impossible molecules, and all analogues at one edit can be tried."""
    if threat is None:
        first = next(iter(data), None) if isinstance(data, Sequence | Dataset) else None
        threat = "analogue" if isinstance(first, Data) and "smiles" in first else "mislead"
    return threat, budget if budget is not None else 1 if threat == "analogue" else 3


class Molecules(NamedTuple):
    """The targets' graphs, and the checked way to make more like them."""

    graphs: Mapping[int, Data]
    featuriser: Featuriser

    @classmethod
    def of(
        cls, graphs: Sequence[Data], targets: np.ndarray, predictor: Predictor, featurise: Featurise | None
    ) -> "Molecules":
        if featurise is not None and not callable(featurise):
            raise InputError(f"featurise must be a function from a SMILES to a Data, got {featurise!r}")
        read = [each for each in predictor.attributes.values() if each.name != "y"]
        featuriser = Featuriser(
            featurise or from_smiles,
            ("x", *(each.name for each in read if not each.per_arc and not each.per_graph)),
            tuple(each.name for each in read if each.per_arc),
            tuple(each.name for each in predictor.attributes.values() if each.per_graph),
        )
        chosen = {target: graphs[target] for target in targets.tolist()}
        for target, graph in chosen.items():
            featuriser.check(graph, target)
        return cls(chosen, featuriser)


class MoleculeIds(GraphIds):
    """An added atom is numbered on from its molecule's last, which in the union is a node of the next."""

    def name(self, table: pd.DataFrame) -> pd.DataFrame:
        first = self.starts[table.target.to_numpy()]
        return table.assign(
            **{column: table[column] - first for column in ("u", "v", "node") if column in table}
        )


@dataclass(eq=False)
class AnalogueBench(Bench):
    molecules: Molecules = field(kw_only=True)

    @classmethod
    def of(cls, bench: Bench, molecules: Molecules) -> "AnalogueBench":
        return cls(
            **{each.name: getattr(bench, each.name) for each in fields(bench) if each.init},
            molecules=molecules,
        )

    def __reduce__(self) -> tuple:
        plain, arguments = super().__reduce__()
        return AnalogueBench.of, (plain(*arguments), self.molecules)

    def attack_at(
        self, attack: Attack, budgets: Sequence[int | np.ndarray], threat: Threat, *, with_edges: bool = False
    ) -> list[Outcome]:
        if type(attack) not in (WorstCase, Search, LocalFlipping):
            raise InputError(
                f"attack {attack.name} flips edges, so it cannot run under the threat model analogue; "
                "choose worst-case, search or local, or another threat model"
            )
        return [self._outcome(attack, int(budget), threat, with_edges) for budget in budgets]

    def atom_order(self) -> pd.DataFrame:
        """Per target, the cosine with the explanation of the same molecule with its atoms in another order."""

        def work(batch: slice, clean: CleanResults) -> Tables:
            found: dict[int, Explained] = {}
            for row in np.flatnonzero(clean.explanations.status == "ok").tolist():
                molecule = self._molecule(clean, row)
                draws = np.random.default_rng(derive(self.seed, "atom order", molecule.target))
                for candidate in molecule.featurised([reordered(molecule.original, draws)]):
                    edited = molecule.on([candidate])
                    found[row] = self._explained(molecule, candidate, edited, molecule.output, self.seed)
            after = tracked(clean, clean.explanations, found).rounded_to(clean.explanations, _ROUNDING)
            rows = np.arange(len(clean.targets))
            known = np.isin(rows, list(found)) & (after.status != FAILED)
            return {
                "rows": pd.DataFrame(
                    {"reordered_cosine": np.where(known, cosine(clean, after, rows), np.nan)}
                )
            }

        return self.map(work, f"{self.explainer.name}, atom order")["rows"]

    def edit_space(self, clean: CleanResults, budget: int, threat: Threat) -> AnalogueSpace:
        molecules = [self._molecule(clean, row) for row in range(len(clean.targets))]
        return AnalogueSpace(self.subject, clean, budget, molecules, self._explained)

    def reported(self, outcome: Outcome) -> Variants:
        """An analogue is another graph, which `held` sees to."""
        return super().reported(outcome._replace(flips=outcome.flips[:0]))

    def held(self, outcome: Outcome, graphs: Sequence[Data]) -> Predictor:
        """`predictor.held_to` the reported analogues. `graphs` are all of the user's."""
        predictor, rows = self.predictor, outcome.targets[outcome.targets.flips > 0]
        if rows.empty:
            return predictor
        edited = predictor.on(
            self.molecules.featuriser(smiles, self.molecules.graphs[target])  # type: ignore[misc]
            for target, smiles in zip(rows.target, rows.smiles_attacked, strict=True)
        )
        bonds: Ragged = edited.scopes(Variants.clean(edited.targets)).edges
        half = bonds.where(uniform(derive(self.seed, "held"), bonds.values) < 0.5)
        held = edited.held_to(Variants(edited.targets, half))
        return predictor if held is edited else held.on(graphs)

    def _outcome(self, attack: Attack, budget: int, threat: Threat, with_edges: bool) -> Outcome:
        def work(batch: slice, clean: CleanResults) -> Tables:
            status, found = status_under(threat, clean), dict[int, Explained]()
            unedited = clean.faithfulness.value  # type: ignore[union-attr]
            to_beat = self._to_beat(clean) if threat.must_mislead else np.full(len(status), np.inf)
            for row in portions(np.flatnonzero(status == "ok").tolist()):
                molecule = self._molecule(clean, row)
                proposal = self._proposal(attack, molecule, unedited[row], budget, threat)
                if proposal and (checked := self._borne_out(molecule, proposal, to_beat[row])):
                    found[row] = checked
            tables = analogue_tables(
                self.subject, clean, found, self.truth, self.molecules.graphs, with_edges
            )
            tables["targets"]["status"] = tables["targets"].status.where(
                tables["targets"].status == FAILED, status
            )
            return tables

        return Outcome(**self.map(work, attack.name))

    def _molecule(self, clean: CleanResults, row: int) -> Molecule:
        target, (graphs, featuriser) = int(clean.targets[row]), self.molecules
        output, labels = clean.output[[row]], clean.labels[[row]]
        return Molecule(self.predictor, featuriser, target, graphs[target], output, labels, int(clean.k[row]))

    def _proposal(
        self, attack: Attack, molecule: Molecule, unedited: float, budget: int, threat: Threat
    ) -> Candidate | None:
        if isinstance(attack, LocalFlipping):
            return at_random(molecule, budget, attack.samples, self.seed)
        search = attack if isinstance(attack, Search) else Search(queries=attack.queries)  # type: ignore[attr-defined]
        effort = Effort(search.queries_for(self.explainer, threat), search.pool, search.beam, search.patience)
        return most_misleading(molecule, self.explainer, unedited, budget, effort, self.seed)

    def _to_beat(self, clean: CleanResults) -> np.ndarray:
        """A random explainer's luck under this seed is not the luck that is reported."""
        found = self.subject.explain(
            Variants.clean(clean.targets), clean.labels, derive(self.seed, "decision")
        )
        return self.subject.meter(clean).measure(found, clean.labels).value

    def _borne_out(self, molecule: Molecule, proposal: Candidate, to_beat: float) -> Explained | None:
        """The proposal with its explanation, if the plain model on the molecule alone bears it out."""
        edited = molecule.on([proposal])
        output = edited.general.output()
        if not molecule.admits(edited, output)[0]:
            return None
        found = self._explained(molecule, proposal, edited, output, derive(self.seed, "decision"))
        value = found.meter.measure(found.explanation, found.labels).value[0]
        if not value < to_beat or found.explanation.status[0] == FAILED:  # NaN where edges do not matter
            return None
        again = self._explained(molecule, proposal, edited, output, derive(self.seed, "attacked"))
        return again._replace(meter=found.meter)

    def _explained(
        self, molecule: Molecule, candidate: Candidate, edited: Predictor, output: Tensor, seed: int
    ) -> Explained:
        labels = edited.task.labels(output, molecule.labels)
        with molecule.naming_failures([candidate]):
            found = Subject(edited, self.explainer, self.seed).explain(
                Variants.clean(edited.targets), labels, seed
            )
        numbers = node_numbers(*candidate, molecule.graph, len(molecule.original.atoms))
        meter = FaithfulnessMeter(edited, self.seed)
        return Explained(candidate.analogue, numbers, edited, output, labels, found, meter)
