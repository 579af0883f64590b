import random
from collections import Counter, defaultdict

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from torch_geometric.data import HeteroData

from gxbench.api.synhin import synhin
from gxbench.datasets.synhin.features import draw_centres
from gxbench.datasets.synhin.merging import in_cluster_merge, out_cluster_merge
from gxbench.datasets.synhin.presets import PRESETS
from gxbench.datasets.synhin.reference import Reference, Relation, ks_distance, reverse_of
from gxbench.heterogeneous.extraction import extract
from gxbench.support.errors import InputError

# Edges into the labelled type, within it and within another type, an empty relation, and a cycle of types.
TANGLED = Reference(
    "paper",
    3,
    True,
    (
        Relation(("author", "writes", "paper"), {0: 1, 1: 2, 2: 1}, {1: 1}, near_row=1),
        Relation(("paper", "cites", "paper"), {0: 1, 2: 1}, {1: 1}),
        Relation(("paper", "in", "venue"), {1: 1}, {1: 1}),
        Relation(("paper", "wins", "prize"), {0: 1}, {0: 1}),
        Relation(("author", "knows", "author"), {0: 1, 1: 1}, {1: 1}),
        Relation(("author", "chairs", "venue"), {0: 3, 1: 1}, {1: 1}),
    ),
)
share = st.sampled_from([0.0, 1.0]) | st.floats(0, 1)
any_settings = st.fixed_dictionaries(
    {
        "reference": st.sampled_from([*PRESETS.values(), TANGLED]),
        "motifs": st.integers(6, 40),
        "in_cluster": share,
        "out_cluster": share,
        "motif_width": st.integers(1, 6),
        "poisson": st.booleans(),
        "classes": st.integers(2, 6),
        "features": st.integers(1, 4),
        "multi_label": st.booleans(),
        "seed": st.integers(0, 2**40),
    }
)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def pairs(edge_index):
    return list(map(tuple, edge_index.T.tolist()))


def same_graph(one, other):
    return one.metadata() == other.metadata() and all(
        torch.equal(store[key], twin[key])
        for store, twin in zip(one.stores, other.stores, strict=True)
        for key in store
    )


@quick
@given(any_settings)
def test_every_edge_fits_the_schema(chosen):
    data, reference = synhin(**chosen), chosen["reference"]
    forward = [relation.edge_type for relation in reference.relations]
    assert data.edge_types == forward + [reverse_of(each) for each in forward]
    assert data.validate()
    for edge_type in forward:
        edges = pairs(data[edge_type].edge_index)
        assert len(set(edges)) == len(edges)
        assert edge_type[0] != edge_type[2] or all(u != v for u, v in edges)
        assert pairs(data[reverse_of(edge_type)].edge_index) == [(v, u) for u, v in edges]
    for x in data.x_dict.values():
        assert (x.dtype, x.shape[1]) == (torch.float32, chosen["features"])
    store = data[reference.labelled]
    masks = torch.stack([store.train_mask, store.valid_mask, store.test_mask])
    assert (masks.sum(dim=0) == 1).all() and masks.any(dim=1).all()


@quick
@given(any_settings)
def test_every_motif_survives_whole(chosen):
    data, reference = synhin(**chosen), chosen["reference"]
    motif_of = defaultdict(set)
    for relation in reference.relations:
        edges = set(pairs(data[relation.edge_type].edge_index))
        for target, label, *edge in data[relation.edge_type].truth_edges.tolist():
            assert tuple(edge) in edges
            middle = relation.far, edge[1 - relation.near_row]
            motif_of[target, label].add((edge[relation.near_row], middle))
    y = data[reference.labelled].y
    owned = y.nonzero().tolist() if chosen["multi_label"] else enumerate(y.tolist())
    assert set(motif_of) == set(map(tuple, owned))
    assert len(motif_of) == 2 * chosen["motifs"]
    for (target, label), motif in motif_of.items():
        ends, middles = map(set, zip(*motif, strict=True))
        (partner,) = ends - {target}
        assert len(motif) == 2 * len(middles)
        assert chosen["poisson"] or len(middles) == chosen["motif_width"]
        assert motif_of[partner, label] == motif


@quick
@given(any_settings)
def test_only_a_motif_passes_a_degree_limit(chosen):
    data = synhin(**chosen)
    for relation in chosen["reference"].relations:
        store = data[relation.edge_type]
        needed = Counter(edge[relation.near_row] for edge in set(pairs(store.truth_edges[:, 2:].T)))
        for node, degree in Counter(store.edge_index[relation.near_row].tolist()).items():
            assert degree <= max(relation.limit, needed[node])


@quick
@given(any_settings)
def test_one_seed_gives_one_graph(chosen):
    assert same_graph(synhin(**chosen), synhin(**chosen))
    assert not same_graph(synhin(**chosen), synhin(**chosen | {"seed": chosen["seed"] + 1}))


def test_global_generators_are_left_alone():
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()  # noqa: NPY002

    before = states()
    synhin("imdb", motifs=np.int64(10), in_cluster=np.float32(0.5))
    assert states() == before


def test_the_default_graph():
    data = synhin("imdb", motifs=2000, seed=0)
    assert data.node_types == ["movie", "director", "actor", "keyword"]
    assert data["movie"].x.shape == (3600, 64)
    assert data["movie"].y.sum(dim=0).tolist() == [800] * 5
    assert Counter(data["movie"].y.sum(dim=1).tolist()) == {1: 3200, 2: 400}


def test_ids_give_away_no_motif():
    data = synhin("acm", motifs=500)
    y = data["paper"].y
    assert (y[0::2] == y[1::2]).float().mean() == pytest.approx(1 / 3, abs=0.08)


@pytest.mark.parametrize("name", ["imdb", "acm"])
@pytest.mark.parametrize("thresholds", [(0.5, 0.8), (0.1, 0.2), (0.8, 0.9)])
def test_degrees_follow_the_real_graph(name, thresholds):
    data = synhin(name, in_cluster=thresholds[0], out_cluster=thresholds[1], multi_label=False, features=1)
    for ours, real in zip(extract(data).relations, PRESETS[name].relations, strict=True):
        assert ks_distance(ours.near_degrees, real.near_degrees) < 0.1


def test_in_cluster_merge_stays_in_the_cluster_and_favours_early_nodes():
    subgraph = np.arange(9000) // 3
    cluster = subgraph % 2
    into = in_cluster_merge(cluster, subgraph, 0.3, np.random.default_rng(0))
    merged = into != np.arange(9000)
    assert merged.mean() == pytest.approx(0.7, abs=0.02)
    assert (cluster[into] == cluster).all() and (into[into] == into).all()
    assert (subgraph[into] < subgraph)[merged].all()
    assert len(set(zip(subgraph, into, strict=True))) == 9000
    sizes = np.bincount(into)[np.unique(into)]
    assert sizes[:100].mean() > 5 * sizes[-100:].mean()


@pytest.mark.parametrize(
    ("threshold", "nodes", "joined"), [(0.2, 1000, 400), (0.9, 20, 1), (0.5, 11, 2), (1.0, 9, 0)]
)
def test_out_cluster_merge_joins_disjoint_pairs(threshold, nodes, joined):
    cluster = np.arange(nodes) % 5
    into = out_cluster_merge(cluster, threshold, np.random.default_rng(0))
    merged = into != np.arange(nodes)
    assert merged.sum() == joined
    assert np.bincount(into).max() <= 2 and (into[into] == into).all()
    assert (cluster[into] != cluster)[merged].all()


def test_out_cluster_merge_stops_when_one_cluster_is_left():
    into = out_cluster_merge(np.array([0] * 9 + [1]), 0.0, np.random.default_rng(0))
    assert len(set(into)) == 9


def test_features_lie_around_centres_at_the_set_distance():
    centres = draw_centres(5, 7, 2.5, np.random.default_rng(0))
    assert np.sqrt(np.mean(pdist(centres) ** 2)) == pytest.approx(2.5)
    store = synhin("acm", classes=2, features=3, centre_distance=4.0)["paper"]
    one, other = store.x[store.y == 0], store.x[store.y == 1]
    assert (one.mean(dim=0) - other.mean(dim=0)).norm() == pytest.approx(4, abs=0.1)
    assert torch.allclose(one.T.cov(), torch.eye(3), atol=0.1)


def unlabelled():
    data = HeteroData()
    data["user"].num_nodes = 2
    return data


def edgeless():
    data = unlabelled()
    data["user"].y = torch.tensor([0, 1])
    return data


@pytest.mark.parametrize(
    ("reference", "options", "message"),
    [
        ("imdb", {"in_cluster": 1.5}, "in_cluster: input should be less than or equal to 1, got 1.5"),
        ("imdb", {"out_cluster": -0.1}, "out_cluster: input should be greater than or equal to 0"),
        ("imdb", {"out_cluster": float("nan")}, "out_cluster: input should be"),
        ("imdb", {"motifs": 4}, "5 classes need at least 5"),
        ("dblp", {"motifs": 2_000_000}, "edges; the limit is 40,000,000"),
        ("imdb", {"features": 1_000_000}, "values; the limit is"),
        ("yelp", {}, "unknown preset 'yelp'; choose from imdb, acm, dblp"),
        (unlabelled(), {}, "no labelled node type"),
        (edgeless(), {}, "no edge joins user to another node type"),
        (3, {}, "give a preset's name or a HeteroData"),
    ],
)
def test_bad_input_gets_one_line(reference, options, message):
    with pytest.raises(InputError, match=message) as caught:
        synhin(reference, **options)
    assert "\n" not in str(caught.value)
