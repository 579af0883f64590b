"""A model with one score or several labels, shown to foreign explainers as the classifier that they expect."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from gxbench.engine.predictor import Predictor

ReturnType = Literal["raw", "probs", "log_probs"]


def has_sides(predictor: Predictor) -> bool:
    """Whether a prediction is a side of a threshold, and not one of several classes."""
    task = predictor.task
    return not task.regression and (bool(task.multi_label) or predictor.clean_output.shape[1] == 1)


def show_as_classes(
    model: nn.Module,
    predictor: Predictor,
    label: Tensor | None,
    return_type: ReturnType = "raw",
    *,
    binary: bool = False,
) -> None:
    """Hook `model`, so that the class `task.column(label)` has the label's probability, and its log-odds as the logit.

    Cross-entropy is then the label's binary cross-entropy, and whatever raises that class supports the prediction,
    also one below the threshold. With `binary` only that column is returned.
    `label` is one for all rows, one for each, or None for each row's own prediction.
    """
    if predictor.task.regression:
        model.register_forward_hook(lambda _, __, output: output.reshape(-1, 1))
    if not has_sides(predictor):
        return
    task = predictor.task

    def classes(_: nn.Module, __: tuple, output: Tensor) -> Tensor:
        output = output.reshape(len(output), -1)
        labels = task.labels(output) if label is None else label.expand(len(output))
        log_odds = task.loss(output, labels ^ 1) - task.loss(output, labels)
        if binary:
            return log_odds if return_type == "raw" else log_odds.sigmoid()
        count = max(2, output.shape[1])
        explained = torch.arange(count) == task.column(labels)[:, None]
        logits = torch.where(explained, log_odds[:, None], -math.log(count - 1))
        if return_type == "raw":
            return logits
        return logits.softmax(1) if return_type == "probs" else logits.log_softmax(1)

    model.register_forward_hook(classes)
