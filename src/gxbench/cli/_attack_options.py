"""The attack options that `audit` and `compare` share, and `certify` in part."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace, _ArgumentGroup
from inspect import signature
from typing import TYPE_CHECKING, Any

from gxbench.cli._assignments import ASSIGNMENTS, with_settings
from gxbench.cli._user_code import user_object
from gxbench.support.errors import InputError
from gxbench.support.registry import method_names

if TYPE_CHECKING:
    from gxbench.explainers.common.base import Explainer

_FLIP_RULES = {"add": lambda u, v, adding: adding, "remove": lambda u, v, adding: ~adding}


def add_attack_arguments(parser: ArgumentParser) -> None:
    attack = parser.add_argument_group("attack", "The defaults are those of gxbench.audit.")
    attack.add_argument("--attack", metavar="A", help=", ".join(method_names("attack")))
    attack.add_argument(
        "--attack-setting", **ASSIGNMENTS, help="a hyperparameter of the attack, such as queries=4096"
    )
    attack.add_argument("--sanity", choices=["smprt", "mprt", "emprt", "none"], help="the randomisation test")
    attack.add_argument(
        "--certify", action="store_true", help="mark each target as proved, broken or unknown"
    )
    add_threat_arguments(attack)


def add_threat_arguments(group: _ArgumentGroup) -> None:
    group.add_argument("--budget", type=int, metavar="B", help="the most edits for one target")
    group.add_argument("--threat", metavar="T", help="mislead, paper or strict; analogue for molecules")
    group.add_argument(
        "--pass-mark", type=float, metavar="F", help="the figure that an explanation must reach"
    )
    top = group.add_mutually_exclusive_group()
    top.add_argument("--top-k", type=int, metavar="K", help="the edges in a top set")
    top.add_argument("--top-fraction", type=float, metavar="F", help="or their share of the scope")
    group.add_argument(
        "--rank-by", choices=["support", "magnitude"], help="for signed scores; default: support"
    )
    group.add_argument(
        "--allow",
        metavar="RULE",
        help="which flips are possible: add, remove, or FILE.py:FUNCTION of (u, v, adding); default: all",
    )
    group.add_argument("--limit", type=int, metavar="N", help="the most graphs to try for one certificate")


def attack_options(arguments: Namespace) -> dict[str, Any]:
    """Checked keywords for `gxbench.audit`, without those that the user left to it."""
    from gxbench.api.auditing import audit
    from gxbench.auditing.methods import as_attack

    if arguments.limit is not None and not arguments.certify:
        raise InputError("--limit needs --certify")
    attack = as_attack(arguments.attack or signature(audit).parameters["attack"].default)
    given = {"attack": with_settings("--attack-setting", attack, arguments.attack_setting)}
    options = given | {"certify": arguments.certify} | threat_options(arguments)
    if arguments.sanity is not None:
        options["sanity"] = None if arguments.sanity == "none" else arguments.sanity
    return options


def threat_options(arguments: Namespace) -> dict[str, Any]:
    """Those that `gxbench.certify` takes too."""
    from gxbench.threats.threat import threat_named

    names = ("budget", "threat", "pass_mark", "top_k", "top_fraction", "limit")
    options = {name: value for name in names if (value := getattr(arguments, name)) is not None}
    if arguments.threat is not None:
        threat_named(arguments.threat)
    if arguments.allow is not None:
        options["allowed"] = _flip_rule(arguments.allow)
    return options


def ranked_as_asked(explainer: Explainer, arguments: Namespace) -> Explainer:
    return (
        explainer
        if arguments.rank_by is None
        else explainer.model_copy(update={"rank_by": arguments.rank_by})
    )


def _flip_rule(text: str) -> Any:
    if text in _FLIP_RULES:
        return _FLIP_RULES[text]
    if ":" not in text or not callable(rule := user_object("--allow", text)):
        raise InputError(f"--allow: give add, remove or FILE.py:FUNCTION, got {text!r}")
    return rule
