stages:
  train:
    desc: Train HGT, Simple-HGN, TreeXGNN and a feature-only baseline on every graph of the study.
    wdir: ../..
    cmd: sh stages/python stages/synhin/train.py
    deps:
      - stages/synhin/train.py
      - src/gxbench/core
      - src/gxbench/engine/simd.py
      - src/gxbench/execution
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/generator
      - src/gxbench/heterogeneous/models
      - src/gxbench/heterogeneous/reference.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/pipeline/params.py
      - src/gxbench/pipeline/recovery.py
      - src/gxbench/studies/synhin/study.py
    params:
      - synhin.seeds
      - synhin.base
      - synhin.sweeps
      - synhin.training
    plots:
      - metrics/synhin-runs.csv:
          cache: false

  tabulate:
    desc: Tables 1 and 2 and the sweeps, with the paper's figures beside ours.
    wdir: ../..
    cmd: sh stages/python stages/synhin/tabulate_runs.py
    deps:
      - metrics/synhin-runs.csv
      - stages/synhin/tabulate_runs.py
      - src/gxbench/core
      - src/gxbench/engine/simd.py
      - src/gxbench/execution
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/generator
      - src/gxbench/heterogeneous/models
      - src/gxbench/heterogeneous/reference.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/pipeline/params.py
      - src/gxbench/studies/synhin/published.py
      - src/gxbench/studies/synhin/study.py
      - src/gxbench/studies/synhin/tables.py
    params:
      - synhin.base
      - synhin.sweeps
    metrics:
      - metrics/synhin.json:
          cache: false
    plots:
      - metrics/synhin.csv:
          cache: false

  compare:
    desc: Degrees and graphlets of the generated graphs against the real ones.
    wdir: ../..
    cmd: sh stages/python stages/synhin/compare.py
    deps:
      - stages/synhin/compare.py
      - src/gxbench/core
      - src/gxbench/engine/simd.py
      - src/gxbench/execution
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/generator
      - src/gxbench/heterogeneous/graphlets.py
      - src/gxbench/heterogeneous/models
      - src/gxbench/heterogeneous/reference.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/pipeline/params.py
      - src/gxbench/studies/synhin/published.py
      - src/gxbench/studies/synhin/resemblance.py
      - src/gxbench/studies/synhin/study.py
      - src/gxbench/studies/synhin/tables.py
    params:
      - synhin.seeds
      - synhin.base
    plots:
      - metrics/synhin-resemblance.csv:
          cache: false

  plot:
    desc: Figures 5 to 8.
    wdir: ../..
    cmd: sh stages/python stages/synhin/plot.py
    deps:
      - metrics/synhin.csv
      - stages/synhin/plot.py
      - src/gxbench/core
      - src/gxbench/report/style.py
      - src/gxbench/studies/synhin/figures.py
    plots:
      - plots/synhin/figure5.png:
          cache: false
      - plots/synhin/figure6.png:
          cache: false
      - plots/synhin/figure7.png:
          cache: false
      - plots/synhin/figure8.png:
          cache: false

  draw:
    desc: Figure 9.
    wdir: ../..
    cmd: sh stages/python stages/synhin/draw.py
    deps:
      - stages/synhin/draw.py
      - src/gxbench/core
      - src/gxbench/engine/simd.py
      - src/gxbench/execution
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/generator
      - src/gxbench/heterogeneous/models
      - src/gxbench/heterogeneous/reference.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/pipeline/params.py
      - src/gxbench/report/style.py
      - src/gxbench/studies/synhin/drawings.py
      - src/gxbench/studies/synhin/study.py
    params:
      - synhin.base.reference
      - synhin.drawings
    plots:
      - plots/synhin/figure9.png:
          cache: false
