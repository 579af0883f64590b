"""One audit, as a command runs it."""

from __future__ import annotations

from argparse import Namespace
from typing import TYPE_CHECKING, Any

from gxbench.cli._attack_options import ranked_as_asked
from gxbench.cli._execution import execution_options
from gxbench.cli._inputs import CommandInputs
from gxbench.support.errors import InputError

if TYPE_CHECKING:
    from gxbench.explainers.common.base import Explainer
    from gxbench.report.audit_report import AuditReport


def run_audit(
    arguments: Namespace, inputs: CommandInputs, explainer: Explainer, options: dict[str, Any]
) -> AuditReport:
    from gxbench.adapters.pyg import PyGExplainer
    from gxbench.api.auditing import audit
    from gxbench.support.progress import step

    two_masks = isinstance(explainer, PyGExplainer) and len(explainer.masks) > 1
    if arguments.targets == "auto" and two_masks and inputs.over is None:
        raise InputError("--targets auto follows one of this explainer's two masks; choose it with --over")
    explainer = ranked_as_asked(explainer, arguments)
    keywords = inputs._asdict() | options | execution_options(arguments)
    origin = keywords.pop("origin")
    with step(f"auditing {explainer.name}"):
        report = audit(explainer=explainer, device=arguments.device, **keywords)
    report.settings |= {"command": arguments.command_line, "origin": origin}
    if arguments.allow is not None:
        # The API records only that there was a rule; `compare` must be able to tell two apart.
        report.settings["flip_rule"] = arguments.allow
    return report
