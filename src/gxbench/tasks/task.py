"""What a model's output means."""

from typing import Literal

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from gxbench.support.errors import InputError
from gxbench.support.settings import Settings


class Task(Settings):
    """What is explained, what the prediction loss is, and what "prediction kept" means.

    Multi-class: the predicted class, cross-entropy, the same argmax. One score, or `multi_label`: the highest
    score, binary cross-entropy, and every probability on the same side of `threshold`. What is not given is
    read from the clean outputs and from y.

    Methods take outputs of shape [rows, columns, ...]. A *label* is the class; for scores with a threshold it
    is 2 x the column, plus 1 if that is above the threshold.
    """

    output: Literal["logits", "log_probabilities", "probabilities"] | None = None
    threshold: float = Field(default=0.5, gt=0, lt=1)
    multi_label: bool | None = None

    def resolve(self, output: Tensor, y: Tensor | None = None) -> "Task":
        """This task with nothing left open, checked against the model's clean outputs."""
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
        return self.model_copy(update={"output": kind, "multi_label": multi_label})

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
            return probabilities * (torch.arange(probabilities.shape[1]) // 2 == labels[:, None] // 2)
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


def _sides(below: Tensor, above: Tensor) -> Tensor:
    return torch.stack([below, above], 2).flatten(1, 2)


def _pick(table: Tensor, labels: Tensor) -> Tensor:
    return table.gather(1, _index(table, labels)).squeeze(1)


def _index(table: Tensor, labels: Tensor) -> Tensor:
    return labels.view(-1, *[1] * (table.dim() - 1)).expand(-1, 1, *table.shape[2:])
