"""How to run an audit again."""

import shlex
from argparse import ArgumentParser
from collections.abc import Mapping
from pathlib import PurePath
from typing import Any

import pandas as pd

from gxbench.support.registry import method_class, method_names
from gxbench.support.settings import Method


def rerun_command(settings: Mapping[str, Any], targets: list) -> str:
    """The audit's command line, or else its Python call, with the user's own objects as variables."""
    if "command" in settings:
        return _into_other_folders(settings["command"])
    keywords = {kind: _method(kind, settings) for kind in ("explainer", "attack")}
    keywords |= {
        name: repr(settings[name])
        for name in ("budget", "threat", "seed", "top_fraction", "top_k", "pass_mark")
        if settings.get(name) is not None
    }
    # The spread of a regression's outputs is measured, not given.
    task = {
        name: value
        for name, value in settings.get("task", {}).items()
        if value is not None and name != "spread"
    }
    if task:
        keywords["task"] = f"gxbench.Task({', '.join(f'{name}={value!r}' for name, value in task.items())})"
    if fill := settings.get("edge_fill"):
        keywords["edge_fill"] = (
            f"{{{', '.join(f'{name!r}: torch.tensor({value})' for name, value in fill.items())}}}"
        )
    if settings.get("over", "edges") != "edges":
        keywords["over"] = repr(settings["over"])
    if settings.get("call"):
        keywords["call"] = "your_call"
    if settings.get("featurise"):
        keywords["featurise"] = "your_featuriser"
    if settings.get("flip_rule"):
        keywords["allowed"] = "your_rule"
    if certificates := settings.get("certificates"):
        keywords |= {"certify": "True", "limit": repr(certificates["limit"])}
    if settings.get("device", "cpu") != "cpu":
        keywords["device"] = repr(settings["device"])
    keywords["sanity"] = repr((settings.get("sanity") or {}).get("test"))
    keywords["targets"] = repr(targets)
    return f"gxbench.audit(model, data, {', '.join(f'{name}={value}' for name, value in keywords.items())})"


def given_targets(targets: pd.DataFrame) -> list:
    """As `audit` takes them. Links that are a whole list go by their ends, and a sample by its places."""
    names = targets.target.tolist()
    if "source" in targets and names == list(range(len(names))):
        return list(zip(targets.source.tolist(), targets.destination.tolist(), strict=True))
    return names


def _into_other_folders(command: str) -> str:
    """As it was typed, the command would replace the report that is being read."""
    words = shlex.split(command)
    parser = ArgumentParser(add_help=False)
    parser.add_argument("--out", default="gxbench-comparison" if words[1] == "compare" else "gxbench-audit")
    parser.add_argument("--save-audits")
    folders, kept = parser.parse_known_args(words)
    others = [
        f"--{option.replace('_', '-')}={PurePath(folder)}-again"
        for option, folder in vars(folders).items()
        if folder is not None
    ]
    end = kept.index("--") if "--" in kept else len(kept)
    return shlex.join([*kept[:end], *others, *kept[end:]])


def _method(kind: str, settings: Mapping[str, Any]) -> str:
    """A name stands only for a built-in method with its default settings."""
    name = settings[kind]
    if name in method_names(kind):
        defaults = method_class(kind, name, Method)().model_dump(mode="json")
        if defaults | settings.get(f"{kind}_settings", {}) == defaults:
            return repr(name)
    return f"your_{kind}"
