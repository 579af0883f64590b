# `make dependencies` writes each stage's source files and `versions`; see docs/pipeline.md.
vars:
  - ../../params.yaml

stages:
  prepare:
    foreach: ${leaderboard.datasets}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/prepare.py ${key}
      deps:
        - stages/leaderboard/prepare.py
        - src/gxbench/api/synhin.py
        - src/gxbench/core/ragged.py
        - src/gxbench/datasets
        - src/gxbench/graph/schema.py
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/models
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - stages/common/params.py
        - stages/leaderboard/settings.py
        - stages/leaderboard/systems.py
      params:
        - leaderboard.seed
        - leaderboard.datasets.${key}
        - stages/traced.yaml:
            - versions.charset-normalizer
            - versions.clevercsv
            - versions.fsspec
            - versions.llvmlite
            - versions.numba
            - versions.numpy
            - versions.pandas
            - versions.pyarrow
            - versions.pydantic
            - versions.rdkit
            - versions.ruamel-yaml
            - versions.scikit-learn
            - versions.scipy
            - versions.torch
            - versions.torch-geometric
            - versions.xgboost
            - versions.xgboost-cpu
      outs:
        - data/leaderboard/${key}.npz

  score:
    foreach: ${leaderboard.explainers}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/score.py ${key}
      deps:
        - stages/leaderboard/score.py
        - data/leaderboard
        - src/gxbench/api/synhin.py
        - src/gxbench/attacks
        - src/gxbench/auditing/bench.py
        - src/gxbench/auditing/failure_log.py
        - src/gxbench/auditing/faithfulness_rows.py
        - src/gxbench/auditing/fidelity.py
        - src/gxbench/auditing/inputs.py
        - src/gxbench/auditing/links.py
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/rows.py
        - src/gxbench/auditing/subject.py
        - src/gxbench/auditing/targets.py
        - src/gxbench/core
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/explainers/common/base.py
        - src/gxbench/explainers/common/fit_sample.py
        - src/gxbench/explainers/common/mask_loss.py
        - src/gxbench/explainers/common/pair_mlp.py
        - src/gxbench/explainers/common/tolerance.py
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/graph
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/randomisation
        - src/gxbench/support/failures.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/registry.py
        - src/gxbench/support/scratch.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - src/gxbench/tasks
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/params.py
        - stages/leaderboard/entry.py
        - stages/leaderboard/settings.py
        - stages/leaderboard/systems.py
      params:
        - device
        - leaderboard.seed
        - leaderboard.budgets
        - leaderboard.datasets
        - leaderboard.explainers.${key}
        - stages/traced.yaml:
            - code.${key}
            - versions.charset-normalizer
            - versions.clevercsv
            - versions.fsspec
            - versions.llvmlite
            - versions.numba
            - versions.numpy
            - versions.pandas
            - versions.pyarrow
            - versions.pydantic
            - versions.rdkit
            - versions.ruamel-yaml
            - versions.scikit-learn
            - versions.scipy
            - versions.torch
            - versions.torch-geometric
            - versions.xgboost
            - versions.xgboost-cpu
      outs:
        - metrics/leaderboard/${key}.csv: {cache: false}

  smooth:
    foreach: ${leaderboard.smoothed}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/smooth.py ${item}
      deps:
        - stages/leaderboard/smooth.py
        - data/leaderboard
        - src/gxbench/api/synhin.py
        - src/gxbench/attacks
        - src/gxbench/auditing/bench.py
        - src/gxbench/auditing/failure_log.py
        - src/gxbench/auditing/faithfulness_rows.py
        - src/gxbench/auditing/fidelity.py
        - src/gxbench/auditing/inputs.py
        - src/gxbench/auditing/links.py
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/rows.py
        - src/gxbench/auditing/subject.py
        - src/gxbench/auditing/targets.py
        - src/gxbench/core
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/explainers/common/base.py
        - src/gxbench/explainers/common/fit_sample.py
        - src/gxbench/explainers/common/mask_loss.py
        - src/gxbench/explainers/common/pair_mlp.py
        - src/gxbench/explainers/common/tolerance.py
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/explainers/smoothed.py
        - src/gxbench/graph
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/randomisation
        - src/gxbench/support/failures.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/registry.py
        - src/gxbench/support/scratch.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - src/gxbench/tasks
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/params.py
        - stages/leaderboard/entry.py
        - stages/leaderboard/settings.py
        - stages/leaderboard/systems.py
      params:
        - device
        - leaderboard.seed
        - leaderboard.budgets
        - leaderboard.datasets
        - leaderboard.explainers.${item}
        - leaderboard.smoothing
        - stages/traced.yaml:
            - code.${item}
            - versions.charset-normalizer
            - versions.clevercsv
            - versions.fsspec
            - versions.llvmlite
            - versions.numba
            - versions.numpy
            - versions.pandas
            - versions.pyarrow
            - versions.pydantic
            - versions.rdkit
            - versions.ruamel-yaml
            - versions.scikit-learn
            - versions.scipy
            - versions.torch
            - versions.torch-geometric
            - versions.xgboost
            - versions.xgboost-cpu
      outs:
        - metrics/leaderboard/smoothed-${item}.csv: {cache: false}

  rank:
    wdir: ../..
    cmd: sh stages/python stages/leaderboard/rank.py
    deps:
      - stages/leaderboard/rank.py
      - metrics/leaderboard
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/settings.py
      - stages/common/params.py
      - stages/leaderboard/curves.py
      - stages/leaderboard/settings.py
      - stages/leaderboard/tables.py
    params:
      - leaderboard
      - stages/traced.yaml:
          - versions.matplotlib
          - versions.numpy
          - versions.pandas
          - versions.pillow
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scipy
    outs:
      - metrics/leaderboard.csv: {cache: false}
      - metrics/leaderboard-intervals.csv: {cache: false}
      - docs/leaderboard.md: {cache: false}
    metrics:
      - metrics/leaderboard.json: {cache: false}
    plots:
      - plots/leaderboard.png: {cache: false}
