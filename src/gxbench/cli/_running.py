"""One audit, as a command runs it."""

from __future__ import annotations

from argparse import Namespace
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from gxbench.cli._execution import execution_options
from gxbench.cli._inputs import CommandInputs
from gxbench.support.errors import InputError

if TYPE_CHECKING:
    from gxbench.auditing.targets import Targets
    from gxbench.explainers.common.base import Explainer
    from gxbench.report.audit_report import AuditReport


def run_audit(
    arguments: Namespace, inputs: CommandInputs, explainer: Explainer, options: dict[str, Any]
) -> AuditReport:
    from gxbench.adapters.pyg import PyGExplainer
    from gxbench.api.auditing import audit
    from gxbench.auditing.targets import Sample
    from gxbench.report.sequential import until_decided
    from gxbench.support.progress import step

    two_masks = isinstance(explainer, PyGExplainer) and len(explainer.masks) > 1
    if arguments.targets == "auto" and two_masks and inputs.over is None:
        raise InputError("--targets auto follows one of this explainer's two masks; choose it with --over")
    if arguments.rank_by is not None:
        explainer = explainer.model_copy(update={"rank_by": arguments.rank_by})
    keywords = inputs._asdict() | options | execution_options(arguments)
    origin, wanted = keywords.pop("origin"), keywords.pop("targets")

    def audit_of(targets: Targets, first_look: bool = True) -> AuditReport:
        # The randomisation test takes a fixed number of targets, which the first look has.
        given = keywords if first_look else keywords | {"sanity": None}
        return audit(explainer=explainer, targets=targets, device=arguments.device, **given)

    with step(f"auditing {explainer.name}"):
        if arguments.targets == "auto" and isinstance(wanted, Sample):
            predictor, ids, _ = inputs.opened(arguments.device)

            def sample(size: int) -> list:
                rows = ids.select(replace(wanted, size=size), predictor, inputs.seed, inputs.predicted_class)
                return ids.target_names(rows).tolist()

            report = until_decided(sample, audit_of, wanted.size)
        else:
            report = audit_of(wanted)
    report.settings |= {"command": arguments.command_line, "origin": origin}
    if arguments.allow is not None:
        # The API records only that there was a rule; `compare` must be able to tell two apart.
        report.settings["flip_rule"] = arguments.allow
    return report
