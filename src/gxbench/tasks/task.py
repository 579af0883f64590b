"""What a model's output means."""

from typing import Annotated, Any, Literal, Self

import numpy as np
import torch
from pydantic import Field, model_validator
from torch import Tensor
from torch.nn.functional import logsigmoid

from gxbench.support.errors import InputError
from gxbench.support.settings import Settings
from gxbench.tasks.level import LevelName

LEAST_RANGE = 0.05  # in log-odds


class Task(Settings):
    """What is explained, what the prediction loss is, and what "prediction kept" means.

    Multi-class: the predicted class, cross-entropy, the same argmax. One score, or `multi_label`: the highest
    score, binary cross-entropy, and every probability on the same side of `threshold`. What is not given is
    read from the model, its clean outputs and y. `regression` keeps its prediction when the output moves by at most
    `tolerance`, by default a tenth of the outputs' standard deviation.

    A link model is `decoder(encoder(x, edge_index), edge_label_index)` if those name its methods or submodules;
    the decoder "dot" is the inner product. `edge_type` is the one that it predicts in a `HeteroData`.

    Methods take outputs of shape [rows, columns, ...]. A *label* is the class; for scores with a threshold it
    is 2 x the column, plus 1 if that is above the threshold.
    """

    output: Literal["logits", "log_probabilities", "probabilities"] | None = None
    threshold: float = Field(default=0.5, gt=0, lt=1)
    multi_label: bool | None = None
    level: LevelName | None = None
    regression: bool | None = None
    tolerance: float | None = Field(default=None, gt=0)
    edge_type: Annotated[tuple[str, str, str], Field(strict=False)] | None = None
    encoder: str | None = None
    decoder: str | None = None

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        of_classes = self.output or self.multi_label or self.threshold != 0.5
        if self.tolerance and self.regression is False:
            raise ValueError("tolerance needs regression")
        if (self.regression or self.tolerance) and of_classes:
            raise ValueError("regression takes no output, threshold or multi_label")
        if self.level != "link" and (self.edge_type or self.encoder or self.decoder):
            raise ValueError("edge_type, encoder and decoder need level='link'")
        return self

    @property
    def least_range(self) -> float:
        """The smallest difference in support that counts."""
        return LEAST_RANGE

    def resolve(self, output: Tensor, y: Any = None, level: LevelName = "node") -> "Task":
        """This task with nothing left open, checked against the model's clean outputs."""
        continuous = torch.is_tensor(y) and y.is_floating_point() and bool((y.nan_to_num() % 1 != 0).any())
        if torch.is_tensor(y) and level != "node" and output.shape[1] == 1:
            continuous |= len(y.nan_to_num().unique()) > 2  # ratings or counts
        unsaid = self.regression is None and not (self.output or self.multi_label or self.threshold != 0.5)
        if self.regression or self.tolerance or (continuous and unsaid):
            return Regression.of(self, output, level)
        multi_label = self.multi_label
        if multi_label is None:
            multi_label = (
                torch.is_tensor(y) and y.dim() == 2 and y.shape[1] > 1 and bool((y.sum(1) != 1).any())
            )
        separate = multi_label or output.shape[1] == 1
        if not separate and self.threshold != 0.5:
            raise InputError(
                f"threshold needs a multi-label model or one score per node, not {output.shape[1]}"
            )
        bounded = bool(((output >= 0) & (output <= 1)).all())
        if self.output == "probabilities" and not bounded:
            raise InputError("the model's outputs are not probabilities: some lie outside 0 to 1")
        # Log-probabilities of classes need no case of their own: log_softmax leaves them as they are.
        probabilities = bounded and (separate or bool(((output.sum(1) - 1).abs() < 1e-3).all()))
        kind = self.output or ("probabilities" if probabilities else "logits")
        if self.output is None and kind == "logits" and not separate and not continuous:
            _refuse_embeddings(output, y, level)
        return self.model_copy(
            update={"output": kind, "multi_label": multi_label, "level": level, "regression": False}
        )

    def log_probabilities(self, output: Tensor) -> Tensor:
        """One column per label."""
        if self.output == "logits":
            return logsigmoid(_sides(-output, output)) if self._separate(output) else output.log_softmax(1)
        probabilities = output if self.output == "probabilities" else output.exp()
        if self._separate(output):
            probabilities = _sides(1 - probabilities, probabilities)
        return probabilities.clamp(min=torch.finfo(output.dtype).tiny).log()

    def distribution(self, output: Tensor, labels: Tensor) -> Tensor:
        """The probabilities of what is explained: of every class, or of the two sides of one score."""
        probabilities = self.log_probabilities(output).exp()
        if self.multi_label:
            return probabilities * (
                torch.arange(probabilities.shape[1], device=output.device) // 2 == labels[:, None] // 2
            )
        return probabilities

    def labels(self, output: Tensor, clean_labels: Tensor | None = None) -> Tensor:
        """What to explain. A multi-label explanation stays with the score that `clean_labels` were about."""
        if not self._separate(output):
            return output.argmax(1)
        column = output.argmax(1) if clean_labels is None else clean_labels // 2
        return 2 * column + _pick(self._above(output), column)

    def column(self, labels: Tensor) -> Tensor:
        """Labels as users know them: the class, or which of several labels is explained."""
        return labels // 2 if self.multi_label else labels

    def kept(self, clean: Tensor, output: Tensor) -> Tensor:
        if self._separate(output):
            return (self._above(clean) == self._above(output)).all(1)
        return clean.argmax(1) == output.argmax(1)

    def shift(self, clean: Tensor, output: Tensor, labels: Tensor) -> Tensor:
        """How far the prediction has moved, in probability."""
        return (self.probability(output, labels) - self.probability(clean, labels)).abs()

    def wanted(self, clean: Tensor, labels: Tensor, *, hard: bool = False) -> Tensor:
        """What `agreement` compares with: the clean distribution or, if `hard`, the label."""
        wanted = self.distribution(clean, labels)
        return torch.eye(wanted.shape[1], dtype=wanted.dtype)[labels] if hard else wanted

    def agreement(self, wanted: Tensor, output: Tensor) -> Tensor:
        """A smooth measure of "prediction kept"."""
        return (wanted * self.log_probabilities(output)).sum(1)

    def compared(self, clean: Tensor, output: Tensor, labels: Tensor) -> dict[str, np.ndarray]:
        """The predictions before and after an edit, as columns. Probabilities are those of the clean `labels`."""
        return {
            "label_clean": self.column(labels).numpy(),
            "label_attacked": self.column(self.labels(output, labels)).numpy(),
            "prob_clean": self.probability(clean, labels).double().numpy(),
            "prob_attacked": self.probability(output, labels).double().numpy(),
        }

    def change(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        """The size of the move, from what `compared` gave."""
        return {"delta_prob": np.abs(columns["prob_attacked"] - columns["prob_clean"])}

    def loss(self, output: Tensor, labels: Tensor) -> Tensor:
        """Each row's cross-entropy with its label."""
        return -_pick(self.log_probabilities(output), labels)

    def probability(self, output: Tensor, labels: Tensor) -> Tensor:
        return _pick(self.log_probabilities(output), labels).exp()

    def score(self, output: Tensor, labels: Tensor) -> Tensor:
        """The model's own output for each row's label: what gradient explainers differentiate."""
        return _pick(_sides(-output, output) if self._separate(output) else output, labels)

    def support(self, output: Tensor, labels: Tensor) -> Tensor:
        """The log-odds of each row's label."""
        if not self._separate(output):
            scores = self.log_probabilities(output) if self.output == "probabilities" else output
            others = scores.scatter(1, _index(scores, labels), -torch.inf)
            return _pick(scores, labels) - others.logsumexp(1)
        if self.output != "logits":
            # A probability that has rounded to 1 counts as the one just below.
            limits, probability = (
                torch.finfo(output.dtype),
                output if self.output == "probabilities" else output.exp(),
            )
            output = probability.clamp(limits.tiny, 1 - limits.eps / 2).logit()
        return self.score(output, labels)

    def _separate(self, output: Tensor) -> bool:
        return bool(self.multi_label) or output.shape[1] == 1

    def _above(self, output: Tensor) -> Tensor:
        if self.output == "logits":
            return output.sigmoid() > self.threshold
        return (output if self.output == "probabilities" else output.exp()) > self.threshold


class Regression(Task):
    """A *label* is the predicted value. That value also stands in for the score, the support and the probability."""

    spread: float = Field(gt=0)  # the standard deviation of the outputs over the whole data

    @classmethod
    def of(cls, task: Task, output: Tensor, level: LevelName) -> "Regression":
        if output.shape[1] != 1:
            raise InputError(
                f"regression explains one output, but the model gives {output.shape[1]}; pick one with "
                "call=lambda model, data: model(...)[:, 0], or pass Task(regression=False) for a classifier"
            )
        spread = float(output.double().std(correction=0)) or 10 * (task.tolerance or 0)
        if not spread:
            raise InputError("the model's output is the same for every target, so give Task(tolerance=...)")
        known = {
            "level": level,
            "regression": True,
            "spread": spread,
            "tolerance": task.tolerance or spread / 10,
        }
        return cls.model_validate(dict(task) | known)

    @property
    def least_range(self) -> float:
        return self.spread / 100

    def distribution(self, output: Tensor, labels: Tensor) -> Tensor:
        return torch.full_like(output, torch.nan)

    def labels(self, output: Tensor, clean_labels: Tensor | None = None) -> Tensor:
        return output[:, 0].detach().clone()

    def column(self, labels: Tensor) -> Tensor:
        return torch.zeros_like(labels, dtype=torch.long)

    def kept(self, clean: Tensor, output: Tensor) -> Tensor:
        assert self.tolerance is not None
        return (output.double() - clean)[:, 0].abs() <= self.tolerance

    def shift(self, clean: Tensor, output: Tensor, labels: Tensor) -> Tensor:
        """In standard deviations."""
        return (output - clean)[:, 0].abs() / self.spread

    def wanted(self, clean: Tensor, labels: Tensor, *, hard: bool = False) -> Tensor:
        return clean

    def agreement(self, wanted: Tensor, output: Tensor) -> Tensor:
        return -((output - wanted)[:, 0] / self.spread).square() / 2

    def compared(self, clean: Tensor, output: Tensor, labels: Tensor) -> dict[str, np.ndarray]:
        return {
            "output_clean": clean[:, 0].double().numpy(),
            "output_attacked": output[:, 0].double().numpy(),
        }

    def change(self, columns: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
        return {"delta_output": np.abs(columns["output_attacked"] - columns["output_clean"])}

    def loss(self, output: Tensor, labels: Tensor) -> Tensor:
        """The squared error."""
        return (output[:, 0] - labels.view(-1, *[1] * (output.dim() - 2))).square()

    def score(self, output: Tensor, labels: Tensor) -> Tensor:
        return output[:, 0]

    probability = support = score


def _refuse_embeddings(output: Tensor, y: Any, level: LevelName) -> None:
    """Far more columns than y has classes. A classifier, of whose classes y lacks some, would mostly be right."""
    if not torch.is_tensor(y) or not y.numel() or bool((output.logsumexp(1).abs() < 1e-3).all()):
        return
    one_hot = y.dim() == 2 and y.shape[1] > 1
    classes = y.shape[1] if one_hot else int(y.nan_to_num().max()) + 1
    y = (y.float().argmax(1) if one_hot else y.flatten()).cpu()
    right = len(y) == len(output) and 2 * int((output.argmax(1) == y).sum()) >= int((y >= 0).sum())
    if output.shape[1] > classes + 1 > 2 and not right:
        raise InputError(
            f"the model gives {output.shape[1]} numbers for each {level} but y has {classes} classes, like an "
            "embedding model; add its classifier, or pass Task(output='logits') if they are class scores"
        )


def _sides(below: Tensor, above: Tensor) -> Tensor:
    return torch.stack([below, above], 2).flatten(1, 2)


def _pick(table: Tensor, labels: Tensor) -> Tensor:
    return table.gather(1, _index(table, labels)).squeeze(1)


def _index(table: Tensor, labels: Tensor) -> Tensor:
    return labels.view(-1, *[1] * (table.dim() - 1)).expand(-1, 1, *table.shape[2:])
