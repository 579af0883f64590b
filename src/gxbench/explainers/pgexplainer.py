"""PGExplainer: Luo et al., "Parameterized Explainer for Graph Neural Network", NeurIPS 2020."""

import copy
from collections.abc import Callable, Mapping
from operator import itemgetter
from typing import Annotated, NamedTuple, Self

import numpy as np
import torch
from pydantic import Field, StrictInt
from torch import Tensor

from gxbench.core.explanation import Explanations
from gxbench.core.ragged import Ragged
from gxbench.engine.devices import CPU, adam
from gxbench.engine.predictor import Predictor
from gxbench.engine.program import Activations
from gxbench.explainers.common.base import RelaxableExplainer, Relaxation
from gxbench.explainers.common.fit_sample import scopes_to_fit
from gxbench.explainers.common.mask_loss import mask_penalty
from gxbench.explainers.common.pair_mlp import PairMLP
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread
from gxbench.support.seeds import derive

_OPEN = 10.0  # the logit of a mask that lets its message through


class _Batch(NamedTuple):
    scopes: Scopes
    prediction_loss: Callable[[Tensor], Tensor]  # of the edges' masks
    share: Tensor  # per edge: of its scope
    z: Tensor


class PGExplainer(RelaxableExplainer):
    """An MLP on the embeddings [z_i, z_j, z_v] gives each edge a logit, which is its score.

    For a link, z_v is the mean of its two ends. For a graph it is left out, as in the paper.

    It is fitted on a seeded sample of nodes, so that messages masked by sigmoid((logit + noise) / temperature)
    keep the prediction:  cross-entropy + `size` x the masks' sum + `entropy` x their mean entropy.
    A fit that ends worse than open masks would is repeated from those.
    Of a very large scope, only a sample of the edges is masked.
    """

    reads = "embeddings"
    placeless = True

    epochs: int = Field(default=10, ge=0)
    learning_rate: float = Field(default=0.003, gt=0)
    size: float = Field(default=0.05, ge=0)
    # At the paper's 1.0 the masks saturate before they keep the prediction.
    entropy: float = Field(default=0.1, ge=0)
    first_temperature: float = Field(default=5.0, gt=0)
    last_temperature: float = Field(default=2.0, gt=0)
    width: int = Field(default=64, ge=1, le=1024)
    # The message-passing layer whose output is z, or several, whose outputs are concatenated.
    layer: int | Annotated[tuple[StrictInt, ...], Field(strict=False, min_length=1)] = -1
    fit_nodes: int = Field(default=512, ge=1)
    batch_size: int = Field(default=16, ge=1)

    _mlp: PairMLP | None = None

    @property
    def mlp(self) -> PairMLP:
        if self._mlp is None:
            raise InputError("PGExplainer must be fitted before it explains")
        return self._mlp

    def fit(self, predictor: Predictor, seed: int) -> Self:
        random = np.random.default_rng(derive(seed, "pgexplainer"))
        nodes = predictor.population[predictor.degree[predictor.population] > 0]
        nodes = random.choice(nodes, min(self.fit_nodes, len(nodes)), replace=False)
        with one_thread(), torch.enable_grad():
            parts = np.split(nodes, range(self.batch_size, len(nodes), self.batch_size)) if len(nodes) else []
            batches = [self._batch(predictor, part, derive(seed, "thinning")) for part in parts]
            # Trained on embeddings of unit size: a confident model's logits would saturate every mask at once.
            scale = _size([each.z for each in batches])
            batches = [each._replace(z=each.z / scale) for each in batches]
            start = self._new_mlp(predictor, derive(seed, "pgexplainer", "start")).to(predictor.device)
            loss, mlp = self._trained(copy.deepcopy(start), batches, random)
            with torch.no_grad():
                unmasked = sum(
                    self._loss(each, torch.full_like(each.share, _OPEN)).item() for each in batches
                )
            if self.epochs and loss > unmasked:
                # Masks that start half shut can lose the prediction where no gradient leads back to it.
                start.second_bias.data += _OPEN
                _, mlp = min((loss, mlp), self._trained(start, batches, random), key=itemgetter(0))
        mlp.first.data /= scale
        return self._with(mlp.cpu())

    def _batch(self, predictor: Predictor, targets: np.ndarray, seed: int) -> _Batch:
        scopes = scopes_to_fit(predictor, targets, seed)
        program, z = predictor.compile(scopes.variants, scopes.edges), self._embed(predictor, scopes)
        labels = predictor.on_device(predictor.clean_labels[targets])

        def loss(masks: Tensor) -> Tensor:
            return predictor.task.loss(program(masks=masks[:, None].expand(-1, 2)).output, labels).sum()

        share = torch.from_numpy(1 / scopes.edges.sizes[scopes.edges.owner]).to(z)
        return _Batch(scopes, loss, predictor.on_device(share), predictor.on_device(z))

    def _trained(
        self, mlp: PairMLP, batches: list[_Batch], random: np.random.Generator
    ) -> tuple[float, PairMLP]:
        """With its loss without noise."""
        optimiser = adam(mlp.parameters(), self.learning_rate)
        for temperature in np.geomspace(self.first_temperature, self.last_temperature, self.epochs):
            for index in random.permutation(len(batches)):
                batch = batches[index]
                logits = mlp(batch.z, batch.scopes)
                noise = torch.from_numpy(random.logistic(size=len(logits))).to(logits)
                optimiser.zero_grad()
                (self._loss(batch, (logits + noise) / temperature) / len(batch.scopes)).backward()
                optimiser.step()
        with torch.no_grad():
            return sum(self._loss(each, mlp(each.z, each.scopes)).item() for each in batches), mlp

    def _loss(self, batch: _Batch, logits: Tensor) -> Tensor:
        return batch.prediction_loss(logits.sigmoid()) + mask_penalty(
            logits, self.size, self.entropy * batch.share
        )

    def restore(self, predictor: Predictor, state: Mapping[str, np.ndarray]) -> Self:
        """A fitted copy from the weights of an earlier fit's `mlp`."""
        mlp = self._new_mlp(predictor, 0)
        mlp.load_state_dict({name: torch.from_numpy(array) for name, array in state.items()})
        return self._with(mlp)

    def explain(self, predictor: Predictor, scopes: Scopes, labels: Tensor, seed: int) -> Explanations:
        return Explanations(scopes, self.mlp(self._embed(predictor, scopes), scopes).numpy())

    def relax(self, predictor: Predictor, scopes: Scopes, labels: Tensor) -> Relaxation:
        program = self._program(predictor, scopes, scopes.free)
        device = predictor.device if len(scopes.free.values) else CPU
        targets = torch.as_tensor(scopes.nodes.ptr[:-1], device=device)
        mlp = self.mlp if device == CPU else copy.deepcopy(self.mlp).to(device)

        def relaxed(weights: Tensor) -> tuple[Tensor, Tensor]:
            output, z = program(weights if len(weights) else None)
            # In float64, since a fitted MLP can give logits whose sigmoids square to zero in float32.
            return output.index_select(0, targets), mlp(z, scopes).double().sigmoid()

        return relaxed

    def evenly(self, importance: Tensor) -> Tensor:
        return importance.logit(1e-15)

    def _embed(self, predictor: Predictor, scopes: Scopes) -> Tensor:
        return self._program(predictor, scopes, None)(None).embedding

    def _program(
        self, predictor: Predictor, scopes: Scopes, free: Ragged | None
    ) -> Callable[[Tensor | None], Activations]:
        """The output and z at the scopes' nodes, as a function of the weights of `free`."""
        layers = self.layer if isinstance(self.layer, tuple) else (self.layer,)
        programs = [predictor.compile(scopes.variants, free, scopes.nodes, layer=layer) for layer in layers]

        def evaluate(weights: Tensor | None) -> Activations:
            outputs, embeddings = zip(*(program(weights) for program in programs), strict=True)
            return Activations(outputs[0], torch.cat(embeddings, 1))

        return evaluate

    def _new_mlp(self, predictor: Predictor, seed: int) -> PairMLP:
        z = self._embed(predictor, predictor.scopes(Variants.clean(predictor.population[:1])))
        return PairMLP(z.shape[1], self.width, orders=predictor.graph.orders, seed=seed).to(z.dtype)

    def _with(self, mlp: PairMLP) -> Self:
        fitted = self.model_copy()
        fitted._mlp = mlp.requires_grad_(False)
        return fitted


def _size(embeddings: list[Tensor]) -> float:
    """The root mean square, or 1 if there is none."""
    return (float(torch.cat(embeddings).square().mean().sqrt()) if embeddings else 0) or 1
