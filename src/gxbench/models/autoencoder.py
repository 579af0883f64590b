"""The reference model of links: a graph autoencoder (Kipf and Welling, 2016), and its training."""

import torch
from pydantic import Field
from torch_geometric.data import Data
from torch_geometric.nn import GAE, GCN
from torch_geometric.transforms import RandomLinkSplit

from gxbench.support.parallel import one_thread
from gxbench.support.progress import counted
from gxbench.support.seeds import derive, seeded_globals
from gxbench.support.settings import Settings

HELD_OUT_SHARE = 0.1


def with_held_out_links(data: Data, seed: int) -> Data:
    """The graph without a share of its edges, which are its `edge_label_index`, and as many `non_edges`."""
    with seeded_globals(derive(seed, "held-out links")):
        seen, _, unseen = RandomLinkSplit(0, HELD_OUT_SHARE, is_undirected=True, split_labels=True)(data)
    links, non_edges = unseen.pos_edge_label_index, unseen.neg_edge_label_index
    return Data(seen.x, seen.edge_index, edge_label_index=links, non_edges=non_edges)


class LinkTraining(Settings):
    """Full-batch Adam on the graph's edges, against fresh random pairs in each epoch."""

    layers: int = Field(default=2, ge=1, le=16)
    width: int = Field(default=32, ge=1, le=4096)
    epochs: int = Field(default=50, ge=0)
    learning_rate: float = Field(default=0.01, gt=0)

    def untrained(self, data: Data, seed: int = 0) -> GAE:
        with seeded_globals(derive(seed, "gae")):
            return GAE(GCN(data.num_features, self.width, self.layers)).eval()

    def fit(self, data: Data, seed: int) -> GAE:
        model = self.untrained(data, seed)
        optimiser = torch.optim.Adam(model.parameters(), self.learning_rate)
        with one_thread(), torch.enable_grad(), seeded_globals(derive(seed, "gae", "pairs")):
            for _ in counted("training", self.epochs, "epochs"):
                optimiser.zero_grad()
                model.recon_loss(model.encode(data.x, data.edge_index), data.edge_index).backward()
                optimiser.step()
        return model


@torch.no_grad()
def held_out_auroc(model: GAE, data: Data) -> float:
    """On a graph from `with_held_out_links`."""
    return float(model.test(model.encode(data.x, data.edge_index), data.edge_label_index, data.non_edges)[0])
