"""The attack, its controls and any certificates, as one table."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from torch_geometric.data import Data

from gxbench.attacks.common.base import Attack
from gxbench.auditing.bench import Bench, Outcome
from gxbench.auditing.certificates.job import certificates
from gxbench.auditing.certificates.search import Question
from gxbench.auditing.certificates.table import certificate_columns
from gxbench.auditing.controls import controls
from gxbench.auditing.molecule_truths import best_matching_columns
from gxbench.auditing.shortcuts import Checked, with_checked_shortcuts
from gxbench.auditing.targets import NodeIds
from gxbench.threats.threat import Threat


def find(
    unfitted: Bench,
    attack: Attack,
    budget: int,
    threat: Threat,
    ids: NodeIds,
    graphs: Sequence[Data],
    question: Question | None = None,
) -> tuple[Checked, pd.DataFrame]:
    """The first outcome is the attack's. With a `question`, the second is that of the certificates."""

    def figures(outcome: Outcome) -> np.ndarray | None:
        return outcome.targets[threat.column].to_numpy() if attack.checked else None

    def work(bench: Bench) -> list[Outcome]:
        outcome = bench.attack(attack, budget, threat, with_edges=True)
        if question is None:
            return [outcome]
        return [outcome, certificates(bench, budget, threat, question, figures(outcome))]

    checked = with_checked_shortcuts(unfitted, work, ids, graphs)
    bench, (outcome, *certified) = checked.bench, checked.outcomes
    with checked.failures.open():
        parts = [outcome.targets, controls(bench, budget, threat), bench.atom_order()]
        parts += [best_matching_columns(bench, graphs)] if graphs else []
    parts += [certificate_columns(each, ids, figures(outcome)) for each in certified]
    return checked, pd.concat(parts, axis=1)
