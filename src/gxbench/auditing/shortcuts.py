"""Work on a bench, repeated until every shortcut holds on what it found."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from torch_geometric.data import Data

from gxbench.auditing.bench import Bench, Outcome
from gxbench.auditing.failure_log import FailureLog
from gxbench.auditing.targets import NodeIds
from gxbench.explainers.common.base import Explainer
from gxbench.support.progress import step


class Checked(NamedTuple):
    bench: Bench  # with the fitted explainer and the shortcuts that held
    unfitted: Explainer
    outcomes: Sequence[Outcome]
    failures: FailureLog

    @property
    def random(self) -> bool:
        """Whether the explanations depend on the seed, by their own draws or by those of the fit."""
        return self.unfitted.stochastic or self.bench.explainer is not self.unfitted


def with_checked_shortcuts(
    unfitted: Bench, work: Callable[[Bench], Sequence[Outcome]], ids: NodeIds, graphs: Sequence[Data]
) -> Checked:
    """`unfitted` is a bench whose explainer is still to be fitted. `graphs` is empty below graph level."""
    predictor, explainer = unfitted.predictor, unfitted.explainer
    with step(f"fitting {explainer.name}"):
        fitted = explainer.fit(predictor, unfitted.seed)
    bench = replace(unfitted, explainer=fitted)
    failures = FailureLog(fitted.name, predictor, ids, unfitted.targets)
    with failures.open():
        for outcome in (outcomes := work(bench)):
            reported = bench.reported(outcome)
            if (held := predictor.held_to(reported)) is predictor:
                held = bench.held(outcome, graphs)
            if not fitted.holds_on(predictor, reported):
                explainer = explainer.without_shortcuts()
            if held is not predictor or explainer is not unfitted.explainer:
                break
        else:
            return Checked(bench, explainer, outcomes, failures)
    return with_checked_shortcuts(replace(unfitted, predictor=held, explainer=explainer), work, ids, graphs)
