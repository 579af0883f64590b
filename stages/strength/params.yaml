# `targets` is the size of a seeded sample; null takes all nodes, or all motif nodes.
strength:
  common:
    seed: 0  # the attacks were tuned on seeds 7 to 9
    # Only their motif nodes are explained, by a model that is deep enough to see the motif.
    motif_datasets:
      ba-shapes:
        model: {layers: 3, epochs: 2000, learning_rate: 0.005, weight_decay: 0.0}
        pgexplainer: {layer: -2, fit_nodes: 256}
  search:
    datasets: [syn1, syn2, syn3]
    explainers:
      paper: [pgexplainer, grad, ig]
      strict: [pgexplainer, grad]
    attacks: [search]
    budget: 3
    targets: null
  rivals:
    datasets: [syn2, syn3, ba-shapes]
    explainers:
      strict: [pgexplainer, grad]
    attacks: [search, gxattack, loss, deduction]
    budget: 3
    targets: 24
  dense:
    syn1: {budget: 10, targets: null}
    syn2: {budget: 15, targets: 100}
  models:
    dataset: cora
    networks: [gcn-cached, gcn-batchnorm-skip, sage, gat, gin, appnp, sgc, hand-written]
    training: {width: 16, epochs: 30, weight_decay: 0.0005}
    pgexplainer: {fit_nodes: 128}
    budget: 15
    targets: 49
  auroc:
    dataset: ba-shapes
    seeds: [0, 1, 2, 3, 4, 7, 8, 9, 10, 11]
