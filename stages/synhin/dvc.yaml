# `make dependencies` writes each stage's source files and `versions`; see docs/pipeline.md.
stages:
  train:
    desc: Train HGT, Simple-HGN, TreeXGNN and a feature-only baseline on every graph of the study.
    wdir: ../..
    cmd: sh stages/python stages/synhin/train.py
    deps:
      - stages/synhin/train.py
      - src/gxbench/api/synhin.py
      - src/gxbench/datasets/synhin
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/graph/schema.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/models/heterogeneous
      - src/gxbench/support/jit.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - stages/common/params.py
      - stages/synhin/study.py
    params:
      - synhin.seeds
      - synhin.base
      - synhin.sweeps
      - synhin.training
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scikit-learn
          - versions.scipy
          - versions.torch
          - versions.torch-geometric
          - versions.xgboost
          - versions.xgboost-cpu
    plots:
      - metrics/synhin-runs.csv:
          cache: false

  tabulate:
    desc: Tables 1 and 2 and the sweeps, with the paper's figures beside ours.
    wdir: ../..
    cmd: sh stages/python stages/synhin/tabulate_runs.py
    deps:
      - stages/synhin/tabulate_runs.py
      - metrics/synhin-runs.csv
      - src/gxbench/api/synhin.py
      - src/gxbench/datasets/synhin
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/graph/schema.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/models/heterogeneous
      - src/gxbench/report/tidy.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - stages/common/params.py
      - stages/synhin/published.py
      - stages/synhin/study.py
      - stages/synhin/tables.py
    params:
      - synhin.base
      - synhin.sweeps
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scikit-learn
          - versions.scipy
          - versions.torch
          - versions.torch-geometric
          - versions.xgboost
          - versions.xgboost-cpu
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
      - src/gxbench/api/synhin.py
      - src/gxbench/datasets/synhin
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/graph/schema.py
      - src/gxbench/heterogeneous
      - src/gxbench/models/heterogeneous
      - src/gxbench/support/jit.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - stages/common/params.py
      - stages/synhin/published.py
      - stages/synhin/resemblance.py
      - stages/synhin/study.py
      - stages/synhin/tables.py
    params:
      - synhin.seeds
      - synhin.base
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scikit-learn
          - versions.scipy
          - versions.torch
          - versions.torch-geometric
          - versions.xgboost
          - versions.xgboost-cpu
    plots:
      - metrics/synhin-resemblance.csv:
          cache: false

  plot:
    desc: Figures 5 to 8.
    wdir: ../..
    cmd: sh stages/python stages/synhin/plot.py
    deps:
      - stages/synhin/plot.py
      - metrics/synhin.csv
      - src/gxbench/report/style.py
      - stages/synhin/figures.py
    params:
      - stages/traced.yaml:
          - versions.matplotlib
          - versions.numpy
          - versions.pandas
          - versions.pillow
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
      - src/gxbench/api/synhin.py
      - src/gxbench/datasets/synhin
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/graph/schema.py
      - src/gxbench/heterogeneous/extraction.py
      - src/gxbench/heterogeneous/scores.py
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/models/heterogeneous
      - src/gxbench/report/style.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - stages/common/params.py
      - stages/synhin/drawings.py
      - stages/synhin/study.py
    params:
      - synhin.base.reference
      - synhin.drawings
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.matplotlib
          - versions.networkx
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pillow
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scikit-learn
          - versions.scipy
          - versions.torch
          - versions.torch-geometric
          - versions.xgboost
          - versions.xgboost-cpu
    plots:
      - plots/synhin/figure9.png:
          cache: false
