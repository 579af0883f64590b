"""Boosted trees, fitted by XGBoost and then held as plain tensors."""

import json
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gxbench.support.errors import InputError

ROUNDS, DEPTH, LEARNING_RATE = 30, 3, 0.2
SLOTS = 2 ** (DEPTH + 1) - 1


def boost(x: Tensor, members: Tensor) -> Any:
    """An XGBoost booster that tells each column of `members` [n, classes] from the rest."""
    try:
        import xgboost
    except ImportError:
        raise InputError("TreeXGNN needs XGBoost: pip install xgboost-cpu (on macOS, xgboost)") from None
    settings = {
        "objective": "binary:logistic",
        "base_score": 0.5,
        "max_depth": DEPTH,
        "eta": LEARNING_RATE,
        "max_bin": 32,
        "nthread": 1,
    }
    return xgboost.train(settings, xgboost.DMatrix(x.numpy(), members.numpy(), nthread=1), ROUNDS)


class Forest(nn.Module):
    """Features [n, d] to log-odds [n, classes]. Its `state_dict` holds it whole, so XGBoost is only needed
    to fit it."""

    feature: Tensor
    number: Tensor
    children_of: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.classes = classes
        trees = ROUNDS * classes
        self.register_buffer("feature", torch.zeros(trees, SLOTS, dtype=torch.long))
        self.register_buffer("number", torch.zeros(trees, SLOTS))  # a split's threshold, or a leaf's value
        self.register_buffer("children_of", torch.zeros(trees, SLOTS, 2, dtype=torch.long))

    def adopt(self, booster: Any) -> "Forest":
        """Copy the trees of a booster from `boost`. They come round by round, one for each class."""
        trees = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"]
        for index, tree in enumerate(trees):
            children = np.column_stack([tree["left_children"], tree["right_children"]])
            used = len(children)
            # A leaf is its own child, so that every walk can take DEPTH steps.
            children = np.where(children < 0, np.arange(used)[:, None], children)
            self.children_of[index, :used] = torch.from_numpy(children)
            self.feature[index, :used] = torch.tensor(tree["split_indices"])
            self.number[index, :used] = torch.tensor(tree["split_conditions"])
        return self

    def forward(self, x: Tensor) -> Tensor:
        roots = SLOTS * torch.arange(len(self.feature), device=x.device)
        slot = roots.expand(len(x), -1)
        for _ in range(DEPTH):
            goes_right = x.detach().gather(1, self.feature.take(slot)) >= self.number.take(slot)
            slot = roots + self.children_of.take(2 * slot + goes_right)
        return self.number.take(slot).view(len(x), ROUNDS, self.classes).sum(dim=1)
