"""The incremental back end's `Subgraphs` and `Occluder`."""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.incremental.clean_pass import CleanPass
from gxbench.engine.incremental.lane_code import Writer
from gxbench.engine.incremental.lane_kernels import BUFFER, SHARED_BUFFER, WIDTH, Code, evaluate, most_room
from gxbench.engine.incremental.operations import by_rows
from gxbench.engine.incremental.plan import Plan
from gxbench.engine.incremental.reach import Reach
from gxbench.engine.incremental.shadows import require
from gxbench.engine.incremental.values import FEATURES, READOUTS, WEIGHTS, Value, in_order
from gxbench.engine.lane_subgraphs import InLanes, Samples
from gxbench.graph.scope import Scopes
from gxbench.support.scratch import scratch
from gxbench.support.simd import packed

LANES = 64


class LaneSubgraphs(InLanes):
    def __init__(self, clean: CleanPass, reach: Reach, edges: Ragged, output: Value) -> None:
        plan, self.columns = Plan(clean, reach, edges, {WEIGHTS}), output.width
        self.code = Writer(plan, edges.ptr, plan.at_targets(output)).code(
            np.arange(len(edges) + 1), output.width
        )
        self.room, self.shared_room = (
            most_room(self.code, len(edges), each) for each in (BUFFER, SHARED_BUFFER)
        )

    def run(self, samples: Samples) -> None:
        if len(samples.d_outputs):
            evaluate(self.code, *np.split(packed(scratch(2 * self.room, LANES)), 2), samples)
        else:
            _forward(self.code, self.shared_room, samples)


class LaneOccluder:
    """An `Occluder`. Its inputs are the last values that need no message, so wide features pass their layer once."""

    def __init__(
        self, clean: CleanPass, reach: Reach, scopes: Scopes, output: Value, probes: Ragged, fills: Tensor
    ) -> None:
        nodes, self.probes = reach.cut.nodes, probes
        own = {
            value
            for value in reach.hops
            if value.radius == FEATURES and value.domain and not value.domain.arcs
        }
        own = {value for value in own if value.domain not in READOUTS and _reads_features(value)}
        inputs = {each for value in reach.hops if value not in own for each in value.args if each in own}
        plan = Plan(clean, reach, scopes.free, inputs | (own & {output}))
        self.by_target = output.domain in READOUTS
        found = (
            plan.at_targets(output) if self.by_target else plan.read(output, reach.first(probes.sizes).values)
        )
        writer = Writer(plan, scopes.nodes.ptr, found)
        for value, step in plan.inputs.items():
            places = reach.nodes(value).places
            index = nodes.column[places] + scopes.nodes.ptr[nodes.owner[places]]
            writer.choose(
                step, index, clean.at_nodes(value, nodes.values[places], {}), _of_fills(value, fills)
            )
        self.code = writer.code(np.arange(len(scopes) + 1) if self.by_target else probes.ptr, output.width)
        self.room = most_room(self.code, len(scopes), SHARED_BUFFER)

    def __call__(self, owner: np.ndarray, keep: np.ndarray, drawn: np.ndarray | None = None) -> Tensor:
        choices, sizes = (
            np.where(keep, -1, 0 if drawn is None else drawn).astype(np.float32),
            self.probes.sizes[owner],
        )
        shape = len(owner) if self.by_target else sizes.sum(), self.code.instructions[-1, WIDTH]
        _forward(
            self.code, self.room, samples := Samples.forward(owner, choices, np.arange(len(choices)), *shape)
        )
        outputs = torch.from_numpy(samples.outputs)
        return outputs.repeat_interleave(torch.from_numpy(sizes), 0) if self.by_target else outputs


def _reads_features(value: Value) -> bool:
    return any(each.op == "input" and each.data == "x" for each in in_order([value]))


def _of_fills(root: Value, fills: Tensor) -> Tensor:
    rows: dict[Value, Tensor] = {}
    for value in in_order([root]):
        require(value.op != "input" or value.data == "x", "it mixes the features with another attribute")
        rows[value] = by_rows(value, [rows[each] for each in value.args]) if value.args else value.data
        rows[value] = fills.to(value.dtype) if value.op == "input" else rows[value]
    return rows[root]


def _forward(code: Code, room: int, samples: Samples) -> None:
    values = packed(scratch(room, LANES))
    evaluate(code, values, values, samples)
