"""`sanity` and `sanity_curves`."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch
from torch import nn

from gxbench.auditing.inputs import Graphs, open_inputs
from gxbench.auditing.methods import AnyExplainer, as_explainer
from gxbench.auditing.targets import Targets
from gxbench.engine.calling.call import UserCall
from gxbench.engine.devices import Device
from gxbench.execution.executor import Executor
from gxbench.graph.spaces import SpaceName
from gxbench.randomisation.base import RandomisationTest
from gxbench.randomisation.run import Randomised, as_test
from gxbench.tasks.task import Task


@torch.inference_mode(False)
def sanity(
    model: nn.Module,
    data: Graphs,
    explainer: AnyExplainer = "ig",
    test: str | RandomisationTest = "emprt",
    targets: Targets = None,
    seed: int = 0,
    *,
    predicted_class: int | None = None,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    cluster: Any = None,
    checkpoint: str | Path | None = None,
) -> pd.DataFrame:
    """Does the explanation change when the model's weights are randomised? One line per target.

    Args:
        test: "mprt", "smprt" or "emprt", or an `MPRT`, `SmoothMPRT` or `EnhancedMPRT` with other settings.
        targets, predicted_class, over, task, call, device, workers, cluster, checkpoint: as for `audit`.

    Returns:
        `target`; `score`, the mean similarity to the trained model's explanation for MPRT and sMPRT (lower is
        better), or the rise in complexity for eMPRT (higher is better); `status`; and the test's other
        columns. Leave lines whose status is not "ok" out of means: they hold the failing score.
    """
    test, executor = as_test(test), Executor.of(workers, cluster, checkpoint)
    run = _randomised(
        model, data, explainer, targets, seed, predicted_class, over, task, call, device, executor
    )
    return run.scores(test)


@torch.inference_mode(False)
def sanity_curves(
    model: nn.Module,
    data: Graphs,
    explainer: AnyExplainer = "ig",
    test: str | RandomisationTest = "emprt",
    targets: Targets = None,
    seed: int = 0,
    *,
    predicted_class: int | None = None,
    over: SpaceName | None = None,
    task: Task | None = None,
    call: UserCall | None = None,
    device: Device = "cpu",
    workers: int | None = None,
    cluster: Any = None,
    checkpoint: str | Path | None = None,
) -> pd.DataFrame:
    """`sanity` layer by layer: target, step, layer, value and status.

    Step 0 is the trained model, and each further step also randomises its `layer`. `value` is the similarity
    for MPRT and sMPRT, and the complexity for eMPRT.
    """
    test, executor = as_test(test), Executor.of(workers, cluster, checkpoint)
    run = _randomised(
        model, data, explainer, targets, seed, predicted_class, over, task, call, device, executor
    )
    return run.curves(test)


def _randomised(
    model: nn.Module, data: Graphs, explainer: AnyExplainer, targets: Targets, seed: int, predicted_class: int | None,
    over: SpaceName | None, task: Task | None, call: UserCall | None, device: Device, executor: Executor,
) -> Randomised:  # fmt: skip
    method, inputs = (
        as_explainer(explainer),
        open_inputs(model, data, task, device=device, call=call, targets=targets),
    )
    return Randomised(inputs.explained_by(method, over), method, targets, predicted_class, seed, executor)
