"""Find the fastest way to evaluate a model that gives the plain model's outputs on the whole edited graph."""

import copy
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.calling.admission import (
    AS_GRAPHS,
    AS_LINKS,
    MISFITS,
    finite,
    reason,
    refusing_edits,
    refusing_misfits,
)
from gxbench.engine.calling.binding import Bound
from gxbench.engine.calling.private_model import kept_activations, layer_names, run
from gxbench.engine.crops.program import NO_FLIPS, GeneralModel, GeneralProgram, Reach
from gxbench.engine.crops.projection import projected
from gxbench.engine.excerpt import LARGE_GRAPH
from gxbench.engine.gcn.program import GCNProgram, TunedGCN
from gxbench.engine.gcn.recognition import FINISHES, Finish, looks_like_a_gcn
from gxbench.engine.incremental.checks import GradientTrial, lanes_pass, programs_pass
from gxbench.engine.incremental.program import IncrementalModel
from gxbench.engine.incremental.shadows import Untraceable
from gxbench.engine.trace import trace
from gxbench.engine.trials import (
    Trial,
    agree,
    extreme_trials,
    made_up,
    own_trials,
    probes_on,
    reported_trials,
    rounding,
)
from gxbench.graph.graph import Variants
from gxbench.support.errors import InputError
from gxbench.support.parallel import one_thread

_ALONE = 3  # probes of each trial that also get a call of their own
# The nodes and arcs that the passes for reported results may add up to, and limits on their number.
_REPORTED_WORK, _FEWEST_PASSES, _MOST_PASSES = 1 << 22, 2, 128
_USUAL_WIDTH = 32
_SHORTCUTS = ("gcn", "reach", "projects", "relaxes", "incremental", "has_lanes")


class Calibration:
    """The shortcuts that pass every trial. Each is tried when it is first asked for."""

    def __init__(self, bound: Bound) -> None:
        path, self._path = made_up(bound.excerpt)
        with refusing_edits():
            self._trace = trace(path)
            if kept_activations(path.model):
                run(path.model, path.x, *path.edited())  # overwrites them
        self.depth, expected = self._trace.depth, self._trace.output
        self.whole, self.excerpt, path = (
            replace(each, graph=each.graph.with_flow(self._trace.flow)) for each in (*bound[:2], path)
        )
        self._partial = bound.excerpt is not bound.whole
        self._refuse_other_models(path, expected, finite(bound.output))
        self._path_trial = Trial.of(path, NO_FLIPS, probes_on(path, self._path)[::2], expected)
        self._excerpt_output, self._reported = bound.output, list[Trial]()
        self._finish, self._brief_trials = self._gcn_finish()

    def _refuse_other_models(self, path: GeneralModel, on_path: Tensor, clean: Tensor) -> None:
        if not path.level.argument:
            if len(on_path) != len(clean):
                raise InputError(f"this is a link-level model; {AS_LINKS}")
            if _pooled(path, on_path) and _pooled(path, clean) and not agree(on_path, clean, rounding(path)):
                raise InputError(
                    f"the model gives all nodes of a graph one output, like a graph-level model; {AS_GRAPHS}"
                )
        if self.depth == 0:
            raise InputError(
                "the model does no message passing through PyG's MessagePassing, so no edge can explain its "
                f"predictions; it has {layer_names(self.whole.model)}"
            )
        if self._trace.ignores_edges and torch.equal(on_path, clean):
            raise InputError(
                "the model passes messages over edges of its own, so no edit reaches it; give its layers the "
                "edge_index that forward gets"
            )

    def held_to(self, reported: Variants, exact: Callable[[Variants], Tensor]) -> "Calibration":
        """Itself if its shortcuts also give these results; otherwise one with those that do."""
        plain_gcn, edited = self._finish is not None, len(reported.flips.values) > 0
        passes = 0 if plain_gcn and not edited else _FEWEST_PASSES
        if edited and not plain_gcn:
            passes = int(np.clip(_REPORTED_WORK // self._work, _FEWEST_PASSES, _MOST_PASSES))
        # What a plain GCN's crop holds is known, so a large graph is spared the passes.
        judge = exact if plain_gcn and self._partial else self._on_whole_graphs
        with refusing_edits():
            trials = reported_trials(self.whole, self.clean_output, self.depth, reported, passes, judge)
        if plain_gcn:
            if self._gcn_passes(self.gcn, trials):
                return self
        elif (
            self._crops_pass(self.reach, trials)
            and (not self.projects or self._projected_passes(trials))
            and (not self.relaxes or self._relaxed_passes(trials))
        ):
            return self
        other = copy.copy(self)
        for name in (*_SHORTCUTS, "clean_output", "_trials", "_gradients"):
            vars(other).pop(name, None)
        other._finish, other._reported = None, self._reported + ([] if plain_gcn else trials)
        return other

    def on(self, whole: GeneralModel) -> "Calibration":
        """The same shortcuts, without new trials, for the same model on other graphs."""
        _ = self.reach, self.projects, self.relaxes, self.has_lanes
        other = copy.copy(self)
        other.whole = whole
        vars(other).pop("clean_output", None)
        return other

    @property
    def _work(self) -> int:
        """Of one pass over the graph, in nodes and arcs with features of a usual width."""
        size = self.whole.size // (len(self.whole.graph.parts) - 1)
        return size * max(1, self.whole.x.shape[1] // _USUAL_WIDTH)

    def _on_whole_graphs(self, variants: Variants) -> Tensor:
        return _plain(self.whole, variants)

    @cached_property
    def clean_output(self) -> Tensor:
        if not self._partial:
            return self._excerpt_output
        if self.gcn is not None:
            return finite(self.gcn.finish(self.gcn.clean.logits))
        whole = replace(self.whole, reach=self.reach) if self.whole.level.apart else self.whole
        with refusing_misfits(whole):
            return finite(whole.output())

    @cached_property
    def _trials(self) -> list[Trial]:
        if self._finish is not None:
            return [self._path_trial, *self._brief_trials]
        with refusing_edits(), one_thread():
            extremes = extreme_trials(self._path_trial.general, self._path)
            own = own_trials(self.whole, None if self.whole.level.argument else self.clean_output, self.depth)
        return [self._path_trial, *extremes, *own, *self._reported]

    @cached_property
    def reach(self) -> Reach | None:
        """Degree normalisation needs a hop more than the depth. Graph-wide norms and node embeddings need all."""
        depth = self.depth
        options = [Reach(depth + 1, True, both_ways=True), Reach(depth + 2, True, both_ways=True)]
        # What a model computes from degrees may show at a single node, so it is not trusted with less.
        if not self._trace.reads_edges:
            options[:0] = [Reach(depth, False), Reach(depth + 1, False), Reach(depth + 1, True)]
        return next((reach for reach in options if self._crops_pass(reach, self._trials)), None)

    @property
    def reach_of_recheck(self) -> Reach | None:
        """The whole graph or, where that is large, a crop that the results were not found on."""
        if self.reach is None or self._finish is not None:
            return self.reach  # a plain GCN's were found by the tuned back end
        if self._work <= LARGE_GRAPH:
            return None
        return self.reach if self.incremental else Reach(self.reach.hops + 1, True, both_ways=True)

    @cached_property
    def projects(self) -> bool:
        """Whether nothing but linear layers reads the features."""
        return self._projected_passes(self._trials)

    @cached_property
    def relaxes(self) -> bool:
        """Whether a weight of 0 is an absent edge, and 1 a present one."""
        return self._finish is not None or self.incremental is not None or self._relaxed_passes(self._trials)

    @cached_property
    def incremental(self) -> IncrementalModel | None:
        """The incremental back end, if the model's formulas give its outputs and its gradients."""
        with suppress(Untraceable, *MISFITS), one_thread():
            model = IncrementalModel.of(self.whole)
            if self._gradients.given_by_programs(model) and _all_pass(
                partial(programs_pass, model), self._trials
            ):
                return model
        return None

    @cached_property
    def has_lanes(self) -> bool:
        """Whether the same holds for its formulas in SIMD lanes."""
        with suppress(Untraceable), one_thread():
            if (model := self.incremental) and self._gradients.given_by_lanes(model):
                return _all_pass(partial(lanes_pass, model), self._trials)
        return False

    @cached_property
    def _gradients(self) -> GradientTrial:
        return GradientTrial(self._path_trial, self.depth, self.reach)

    def check_on(self, device: torch.device) -> None:
        trial = self._path_trial
        try:
            _plain(replace(trial.general, reach=self.reach, device=device), trial.variants.take(slice(1)))
        except MISFITS as error:
            raise InputError(f"the model cannot run on {device}: {reason(error)}") from error

    def _crops_pass(self, reach: Reach | None, trials: list[Trial]) -> bool:
        def passes(trial: Trial) -> bool:
            general, variants = replace(trial.general, reach=reach), trial.variants
            # Side by side, another copy could lend what one lacks, such as the graph's largest degree.
            alone = [variants.take(slice(row, row + 1)) for row in range(min(_ALONE, len(variants)))]
            return trial.passed_by(_plain(general, variants)) and trial.passed_by(
                torch.cat([_plain(general, each) for each in alone])
            )

        return reach is None or _all_pass(passes, trials)

    def _projected_passes(self, trials: list[Trial]) -> bool:
        narrow: dict[int, GeneralModel] = {}

        def passes(trial: Trial) -> bool:
            general = trial.general
            if id(general.features) not in narrow:
                narrow[id(general.features)] = projected(general)
            model, features = narrow[id(general.features)].model, narrow[id(general.features)].features
            program = _program(replace(general, model=model, features=features, reach=self.reach), trial)
            return model is not general.model and trial.passed_by(program.plain())

        return _all_pass(passes, trials)

    def _relaxed_passes(self, trials: list[Trial]) -> bool:
        if (model := self.incremental) is not None:
            return _all_pass(
                lambda trial: (
                    programs_pass(model, trial) and (not self.has_lanes or lanes_pass(model, trial))
                ),
                trials,
            )

        def passes(trial: Trial) -> bool:
            clean, free, probes, weights = trial.as_weights()
            program = GeneralProgram(replace(trial.general, reach=self.reach), clean, free, probes)
            return trial.passed_by(program(weights).output, leniency=4)

        return _all_pass(passes, [trial for trial in trials if len(trial.flips.values)])

    @cached_property
    def gcn(self) -> TunedGCN | None:
        return self.tuned(self.whole)

    def tuned(self, whole: GeneralModel) -> TunedGCN | None:
        """The tuned back end, if the model computes what a plain GCN of its layers would."""
        return None if self._finish is None else self._as_gcn(whole, self._finish)

    def _as_gcn(self, general: GeneralModel, finish: Finish) -> TunedGCN:
        convs = [general.model.get_submodule(name) for name in self._trace.layers]
        return TunedGCN(convs, general.features, general.graph, finish)

    def _gcn_finish(self) -> tuple[Finish | None, list[Trial]]:
        if not looks_like_a_gcn(self.whole, self._trace):
            return None, []
        excerpt, output = self.excerpt, self._excerpt_output
        gcn = self._as_gcn(excerpt, FINISHES[0])
        for gcn.finish in FINISHES:
            if agree(gcn.finish(gcn.clean.logits), output, rounding(excerpt)):
                with refusing_edits():
                    trials = own_trials(excerpt, output, self.depth, brief=True)
                if self._gcn_passes(gcn, trials[1:]):
                    if not self._partial:
                        self.gcn = gcn
                    return gcn.finish, trials
        return None, []

    def _gcn_passes(self, gcn: TunedGCN | None, trials: list[Trial]) -> bool:
        return gcn is not None and all(
            trial.passed_by(GCNProgram(gcn, *_arguments(trial))().output) for trial in trials
        )


def _arguments(trial: Trial) -> tuple[Variants, Ragged, Ragged]:
    """Of a program with one copy for all the probes of a graph."""
    variants, probes = trial.copies
    return variants, Ragged.empty(len(variants)), probes


def _pooled(general: GeneralModel, output: Tensor) -> bool:
    """Whether the nodes of the graph, or of each graph that its `batch` tells apart, all get one output."""
    nodes, batch = general.graph.classified, general.attributes.get("batch")
    groups = np.zeros(len(nodes)) if batch is None or batch.per_arc else batch.values.numpy()[nodes]
    _, first, group = np.unique(groups, return_index=True, return_inverse=True)
    return len(first) < len(nodes) and torch.equal(output[nodes], output[nodes[first[group]]])


def _program(general: GeneralModel, trial: Trial) -> GeneralProgram:
    return GeneralProgram(general, *_arguments(trial))


def _plain(general: GeneralModel, variants: Variants) -> Tensor:
    free, probes = Ragged.empty(len(variants)), general.probes(variants.targets)
    return GeneralProgram(general, variants, free, probes).plain()


def _all_pass(passes: Callable[[Trial], bool], trials: list[Trial]) -> bool:
    try:
        with one_thread():
            return all(map(passes, trials))
    except MISFITS:
        return False  # such as a model that insists on the graph's own number of nodes
