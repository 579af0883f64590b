"""The attack options that `audit` and `compare` share."""

from argparse import ArgumentParser, Namespace
from inspect import signature
from typing import Any

from gxbench.cli._assignments import ASSIGNMENTS, with_settings
from gxbench.cli._user_code import user_object
from gxbench.support.errors import InputError
from gxbench.support.registry import method_names

_FLIP_RULES = {"add": lambda u, v, adding: adding, "remove": lambda u, v, adding: ~adding}


def add_attack_arguments(parser: ArgumentParser) -> None:
    attack = parser.add_argument_group("attack", "The defaults are those of gxbench.audit.")
    attack.add_argument("--attack", metavar="A", help=", ".join(method_names("attack")))
    attack.add_argument(
        "--attack-setting", **ASSIGNMENTS, help="a hyperparameter of the attack, such as queries=4096"
    )
    attack.add_argument("--budget", type=int, metavar="B", help="the most edits for one target")
    attack.add_argument("--threat", metavar="T", help="mislead, paper or strict; analogue for molecules")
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
    from gxbench.api.auditing import audit
    from gxbench.auditing.methods import as_attack
    from gxbench.threats.threat import threat_named

    options = {name: getattr(arguments, name) for name in ("budget", "pass_mark", "top_k", "top_fraction")}
    attack = as_attack(arguments.attack or signature(audit).parameters["attack"].default)
    options["attack"] = with_settings("--attack-setting", attack, arguments.attack_setting)
    if arguments.threat is not None:
        threat_named(arguments.threat)
        options["threat"] = arguments.threat
    if arguments.allow is not None:
        options["allowed"] = _flip_rule(arguments.allow)
    given = {name: value for name, value in options.items() if value is not None}
    if arguments.sanity is not None:
        given["sanity"] = None if arguments.sanity == "none" else arguments.sanity
    return given


def _flip_rule(text: str) -> Any:
    if text in _FLIP_RULES:
        return _FLIP_RULES[text]
    if ":" not in text or not callable(rule := user_object("--allow", text)):
        raise InputError(f"--allow: give add, remove or FILE.py:FUNCTION, got {text!r}")
    return rule
