"""An `Occluder` for any model."""

import numpy as np
import torch
from torch import Tensor

from gxbench.core.ragged import Ragged
from gxbench.engine.calling.private_model import run
from gxbench.engine.crops.program import GeneralModel, GeneralProgram
from gxbench.graph.scope import Scopes

_KEPT = -1


class GeneralOccluder:
    """An `Occluder` that lays the distinct samples of each group side by side."""

    def __init__(self, general: GeneralModel, scopes: Scopes, probes: Ragged, fill: Tensor) -> None:
        self.general, self.scopes = general, scopes
        projection = general.features.projection
        self.fills = torch.atleast_2d(fill if projection is None else fill @ projection).to(general.device)
        self.unions = []
        for index in range(len(scopes)):
            row = slice(index, index + 1)
            program = GeneralProgram(
                general, scopes.variants.take(row), scopes.free.take(row), probes.take(row)
            )
            self.unions.append(next(program.unions()))

    def __call__(self, owner: np.ndarray, keep: np.ndarray, drawn: np.ndarray | None = None) -> Tensor:
        choices = np.where(keep, _KEPT, 0 if drawn is None else drawn.astype(np.int64))
        groups = np.split(choices, np.cumsum(self.scopes.nodes.sizes[owner])[:-1])
        return torch.cat([self._group(row, group) for row, group in zip(owner, groups, strict=True)])

    def _group(self, row: int, choices: np.ndarray) -> Tensor:
        union, whole = self.unions[row], self.general.reach is None
        nodes, edge_index, device = len(union.x), union.edge_index, self.general.device
        order = union.nodes.argsort()
        places = order[np.searchsorted(union.nodes, self.scopes.nodes[row], sorter=order)]
        samples, inverse = torch.from_numpy(choices.T).unique(dim=0, return_inverse=True)
        at_once = self.general.union_size // (nodes + edge_index.shape[1])
        outputs = []
        for chosen in samples.split(1 if whole else max(1, at_once)):
            choice = torch.full((len(chosen), nodes), _KEPT, device=device)
            choice[:, places] = chosen.to(device)
            x = torch.where((choice == _KEPT)[..., None], union.x, self.fills[choice])
            tiled = (edge_index[:, None] + nodes * torch.arange(len(chosen), device=device)[:, None]).flatten(
                1
            )
            anchors = union.anchors.take(np.zeros(len(chosen), np.int64))
            readout = self.general.level.readout(Ragged(anchors.values + nodes * anchors.owner, anchors.ptr))
            arguments = {name: torch.cat([values] * len(chosen)) for name, values in union.arguments.items()}
            arguments |= {name: values.to(device) for name, values in readout.items()}
            output = run(self.general.plain, x.flatten(0, 1), tiled, arguments)
            outputs.append(output.reshape(len(chosen), -1, output.shape[1]).index_select(1, union.rows))
        return torch.cat(outputs).cpu()[inverse].permute(1, 2, 0)
