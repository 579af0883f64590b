seeds: [0, 1, 2, 3, 4]
top_fraction: 0.25
device: cpu  # where explainers and attacks run the model, such as cuda

# Neither changes a result. By default a stage uses all of this machine's cores; see docs/scale.md.
execution:
  workers: null
  cluster: null  # a Dask scheduler's address

# Table 3 of the paper. A dataset's max_budget caps attack.budget.
datasets:
  syn1: {motif: house, clusters: 10, cluster_size: 6, connection: 0.3, max_budget: 10}
  syn2: {motif: house, clusters: 50, cluster_size: 6, connection: 0.06}
  syn3: {motif: house, clusters: 50, cluster_size: 10, connection: 0.06}
  syn4: {motif: circle, clusters: 50, cluster_size: 10, connection: 0.06}
  syn5: {motif: house, clusters: 50, cluster_size: 10, connection: 0.12}
  syn6: {motif: house, clusters: 50, cluster_size: 10, connection: 0.2}
  syn7: {motif: house, clusters: 100, cluster_size: 10, connection: 0.06}

model:
  layers: 2
  width: 32
  epochs: 300
  learning_rate: 0.01
  weight_decay: 1.0e-05

# PGExplainer is attacked; the flips are then replayed against every explainer here.
# As in the paper, signed scores rank by magnitude.
explainers:
  pgexplainer: {epochs: 10, learning_rate: 0.003, size: 0.05, entropy: 0.1, layer: -1, fit_nodes: 512}
  grad: {rank_by: magnitude}
  gradcam: {}
  guidedbp: {rank_by: magnitude}
  ig: {steps: 50, rank_by: magnitude}
  gnnexplainer: {epochs: 100, learning_rate: 0.01, size: 0.005, entropy: 1.0}
  subgraphx: {rollouts: 20, samples: 100, children: 12, exploration: 10.0, max_nodes: 5}
  pgm: {samples: 800, threshold: 0.1}
  random: {}

attack:
  budget: 15
  threat: paper
  beta: 0.1
  steps: 100
  step_size: 0.1
  start: 0.05
  candidates: 192
  resamples: 1
  samples: 10

sweeps:
  dataset: syn2
  seeds: 3
  budget: [1, 2, 3, 5, 7, 10, 15, 20]
  steps: [0, 10, 25, 50, 100, 200, 300, 500]
  beta: [0, 1.0e-06, 1.0e-04, 0.01, 0.1, 1, 10]

# Figures 8 and 9, on the first seed. Without a target, the attacked node of median GEA loss is drawn.
case_study:
  dataset: syn1
  target: null

# What the authors' released code runs; see docs/published-numbers.md.
as_published:
  model: {layers: 2, width: 32, epochs: 300, learning_rate: 0.001, weight_decay: 0.001}
  attack:
    budget: 15
    threat: none
    beta: 0
    prediction_term: label
    steps: 100
    step_size: 0.005
    start: 0
    wide: true
    candidates: 4000
    resamples: 0
    sampling: first
    samples: 2000
    min_flips: 6
    max_flips: 14

synhin:
  seeds: [0, 1, 2]
  base: {reference: imdb, motifs: 2000, in_cluster: 0.5, out_cluster: 0.8, centre_distance: 1.0}
  sweeps:
    reference: [imdb, acm, dblp]
    motifs: [500, 1000, 2000, 3000, 4000]
    in_cluster: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8]
    out_cluster: [0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]
    centre_distance: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
  training:
    width: 32
    heads: 2
    layers: 2
    learning_rate: 0.01
    weight_decay: 0.0001
    epochs: 100
    patience: 10
  drawings:
    motifs: 100
    thresholds: [[0.3, 0.6], [0.3, 0.9], [0.6, 0.9]]

# The randomisation tests; see docs/sanity.md. A seed draws the graph, trains the model and randomises it.
sanity:
  common:
    pairs:
      - {dataset: syn7, model: gcn}
      - {dataset: syn4, model: gin}
      - {dataset: syn5, model: sage}
    training: {width: 32, epochs: 300, learning_rate: 0.01, weight_decay: 1.0e-05}
    targets: 32
    explainers:
      grad: {}
      guidedbp: {}
      gradcam: {}
      ig: {steps: 8}
      pgexplainer: {fit_nodes: 128}
    samples: 50
    bins: [5, 10, 20, 50, 200, 500]
  experiments:
    seeds: [0, 1, 2]
    deep: {dataset: syn3, layers: 4, seeds: [0, 1, 2, 3, 4], pools: 4}
    samples: [1, 2, 5, 10, 20, 50, 100, 200, 300]
    added_noise: [0.5, 1, 2]
    gnnexplainer: {epochs: 100}
  meta_evaluation:
    seeds: [0, 1, 2]
    perturbations:
      draws: 5
      inputs: {minor: 0.001, disruptive: 1.0}
      weights: {minor: 0.001, disruptive: 2.0}

# See docs/leaderboard.md.
leaderboard:
  sample: {seed: 0, models: 3, targets: 40}  # each model explains the same targets
  effort:
    budget: 3  # flips; a molecule gets the default of `analogue`
    pass_mark: 0.5
    reduction: 16  # under `strict`, or under the pass mark when clean, an explainer gets its default queries divided by this
    dear: 750  # from so many evaluations an explanation, it gets random edits instead
    convergence: {factor: 4, targets: 4}
  # A new explainer joins with its file in src/gxbench/explainers and one line here.
  explainers:
    refined: {}
    shapley: {}
    ig: {}
    occlusion: {}
    grad: {}
    nearest: {}
    low-degree: {}
    fixed-hash: {}
    random: {}
    guidedbp: {}
    gradcam: {}
    pgexplainer: {}
    gnnexplainer: {}
    pgm: {}
    subgraphx: {}
  model_free: [nearest, low-degree, fixed-hash, random]
  published: [shapley, ig, occlusion, grad, guidedbp, gradcam, pgexplainer, gnnexplainer, pgm, subgraphx]
  smoothed: [grad, pgexplainer]
  smoothing: {samples: 20, remove: 0.1, add: 0.1}
  # The attack on IG is held to exact certificates on the first model of these tasks.
  certificates:
    syn2: {targets: 100, budget: 2, only_deletions: true}
    fluoride-carbonyl: {targets: 200, budget: 1}
  # The slowest first, since two run at a time. A `file` is looked for in $GXBENCH_REFERENCE_DATA.
  tasks:
    synhin: {source: imdb, synhin: {motifs: 500, features: 16, multi_label: false}, model: hgt}
    ba-shapes:
      source: ba-shapes
      model: gcn
      training: {layers: 3, epochs: 2000, learning_rate: 0.005, weight_decay: 0.0}
      embedding_layer: -2
    cora-links: {source: cora, file: cora, model: gae}
    cora: {source: cora, file: cora, model: gat, training: {epochs: 100, weight_decay: 0.0005}}
    minesweeper: {source: minesweeper, file: heterophilous/minesweeper.npz, model: sage, training: {epochs: 200}}
    mutagenicity: {source: mutagenicity, file: molecules/Mutagenicity.zip, model: gine}
    benzene: {source: benzene, file: molecules/benzene_smiles.csv, model: gine}
    fluoride-carbonyl: {source: fluoride-carbonyl, file: molecules/logic7_smiles.csv, model: gine}
    syn2: {source: syn2, model: gcn}
    tree-cycles:
      source: tree-cycles
      model: gcn
      training: {layers: 3, epochs: 2000, learning_rate: 0.005, weight_decay: 0.0}
      embedding_layer: -2
