"""One model's explanations of many targets, plain or averaged under noise."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gxbench.core.ragged import Ragged, offsets
from gxbench.engine.predictor import Predictor
from gxbench.execution.checkpoint import Tables
from gxbench.execution.executor import Executor
from gxbench.explainers.common.base import Explainer
from gxbench.graph.graph import Variants
from gxbench.graph.scope import Scopes
from gxbench.randomisation.noise import Noise, perturbed
from gxbench.support.seeds import derive

# Clean scopes are far smaller than the ones that an attack works on.
_LARGER_BATCHES = 4
# The batches of a task share each noisy model, and its samples share the batches' scopes.
_BATCHES_A_TASK, _SAMPLES_A_TASK = 8, 5


class Smoothing(NamedTuple):
    noise: Noise
    level: float
    samples: range  # which draws of the noise


@dataclass(frozen=True, eq=False)
class Explaining:
    """Results are one `Ragged` with a row per explainer and target: the first explainer's rows first."""

    predictor: Predictor
    fitted: Sequence[Explainer]
    rows: np.ndarray

    def plain(self, seed: int, executor: Executor) -> Ragged:
        def work(batch: slice) -> Tables:
            scopes = self._scopes(batch)
            return {"sizes": scopes.items.sizes, "scores": self._scores(self.predictor, [scopes], seed)}

        return _rows(executor.map(work, self._batches(), self._label(), thread_safe=self._thread_safe()))

    def running_means(
        self, smoothing: Smoothing, counts: Sequence[int], seed: int, step: range, executor: Executor
    ) -> Iterator[Ragged]:
        """The mean explanation after each of `counts` samples.

        The noise depends on `seed` and not on the `step`, so that only the model differs between the means that
        are compared.
        """

        def work(task: tuple[range, list[slice]]) -> Tables:
            samples, batches = task
            scopes = [self._scopes(batch) for batch in batches]
            total = np.zeros(())
            for sample in samples:
                noise_seed = derive(seed, "noise", sample)
                noisy = perturbed(self.predictor, smoothing.noise, smoothing.level, noise_seed, len(batches))
                total = total + self._scores(noisy, scopes, derive(noise_seed, "explainer", *step))
            return {"sizes": np.concatenate([each.items.sizes for each in scopes]), "scores": total}

        batches, cuts = self._batches(), sorted({*range(0, max(counts), _SAMPLES_A_TASK), *counts})
        spans = [
            batches[start : start + _BATCHES_A_TASK] for start in range(0, len(batches), _BATCHES_A_TASK)
        ]
        tasks = [(smoothing.samples[start:stop], span) for start, stop in pairwise(cuts) for span in spans]
        sums = executor.map(work, tasks, f"{self._label()}, smoothed", thread_safe=self._thread_safe())
        total = np.zeros(())
        for index, count in enumerate(cuts[1:]):
            found = _rows(sums[index * len(spans) : (index + 1) * len(spans)])
            total = total + found.values
            if count in counts:
                yield Ragged(total / count, found.ptr)

    def _scores(self, predictor: Predictor, batches: list[Scopes], seed: int) -> np.ndarray:
        """[explainers, edges]."""

        def scores(explainer: Explainer, scopes: Scopes) -> np.ndarray:
            labels = predictor.clean_labels[scopes.variants.targets]
            return explainer.explain(predictor, scopes, labels, seed).scores

        by_explainer = [np.concatenate([scores(each, scopes) for scopes in batches]) for each in self.fitted]
        return np.stack(by_explainer, dtype=np.float64)

    def _scopes(self, batch: slice) -> Scopes:
        return self.predictor.scopes(Variants.clean(self.rows[batch]))

    def _batches(self) -> list[slice]:
        return self.predictor.batches(self.rows, _LARGER_BATCHES)

    def _label(self) -> str:
        return ", ".join(each.name for each in self.fitted)

    def _thread_safe(self) -> bool:
        return all(each.thread_safe for each in self.fitted)


def _rows(parts: Sequence[Tables]) -> Ragged:
    sizes, scores = (np.hstack([part[name] for part in parts]) for name in ("sizes", "scores"))
    return Ragged(scores.ravel(), offsets(np.tile(sizes, len(scores))))
