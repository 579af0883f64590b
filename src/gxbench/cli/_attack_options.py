"""The attack options that `audit` and `compare` share."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from gxbench.cli._execution import execution_options
from gxbench.cli._inputs import Inputs
from gxbench.cli._user_code import user_object
from gxbench.support.errors import InputError
from gxbench.support.registry import method_names

if TYPE_CHECKING:
    from gxbench.explainers.common.base import Explainer
    from gxbench.report.audit_report import AuditReport

_FLIP_RULES = {"add": lambda u, v, adding: adding, "remove": lambda u, v, adding: ~adding}


def add_attack_arguments(parser: ArgumentParser) -> None:
    attack = parser.add_argument_group("attack", "The defaults are those of gxbench.audit.")
    attack.add_argument("--attack", metavar="A", help=", ".join(method_names("attack")))
    attack.add_argument("--budget", type=int, metavar="B", help="the most flips for one target")
    attack.add_argument("--threat", metavar="T", help="mislead, paper or strict")
    attack.add_argument(
        "--pass-mark", type=float, metavar="F", help="the faithfulness that the verdict asks for"
    )
    top = attack.add_mutually_exclusive_group()
    top.add_argument("--top-k", type=int, metavar="K", help="the edges in a top set")
    top.add_argument("--top-fraction", type=float, metavar="F", help="or their share of the scope")
    attack.add_argument(
        "--rank-by", choices=["support", "magnitude"], help="for signed scores; default: support"
    )
    attack.add_argument("--sanity", choices=["smprt", "mprt", "emprt", "none"], help="the randomisation test")
    attack.add_argument(
        "--allow",
        metavar="RULE",
        help="which flips are possible: add, remove, or FILE.py:FUNCTION of (u, v, adding); default: all",
    )


def attack_options(arguments: Namespace) -> dict[str, Any]:
    """Checked keywords for `gxbench.audit`, without those that the user left to it."""
    from gxbench.auditing.methods import as_attack
    from gxbench.threats.threat import threat_named

    options = {name: getattr(arguments, name) for name in ("budget", "pass_mark", "top_k", "top_fraction")}
    if arguments.attack is not None:
        options["attack"] = as_attack(arguments.attack)
    if arguments.threat is not None:
        threat_named(arguments.threat)
        options["threat"] = arguments.threat
    if arguments.allow is not None:
        options["allowed"] = _flip_rule(arguments.allow)
    given = {name: value for name, value in options.items() if value is not None}
    if arguments.sanity is not None:
        given["sanity"] = None if arguments.sanity == "none" else arguments.sanity
    return given


def run_audit(
    arguments: Namespace, inputs: Inputs, explainer: Explainer, options: dict[str, Any]
) -> AuditReport:
    from gxbench.api.auditing import audit

    if arguments.rank_by is not None:
        explainer = explainer.model_copy(update={"rank_by": arguments.rank_by})
    options = options | execution_options(arguments)
    report = audit(explainer=explainer, device=arguments.device, **inputs._asdict(), **options)
    report.settings["command"] = arguments.command_line
    if arguments.allow is not None:
        # The API records only that there was a rule; `compare` must be able to tell two apart.
        report.settings["flip_rule"] = arguments.allow
    return report


def _flip_rule(text: str) -> Any:
    if text in _FLIP_RULES:
        return _FLIP_RULES[text]
    if ":" not in text or not callable(rule := user_object("--allow", text)):
        raise InputError(f"--allow: give add, remove or FILE.py:FUNCTION, got {text!r}")
    return rule
