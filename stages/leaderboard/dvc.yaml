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
        - src/gxbench/core
        - src/gxbench/datasets
        - src/gxbench/engine/simd.py
        - src/gxbench/execution
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/generator
        - src/gxbench/heterogeneous/models
        - src/gxbench/heterogeneous/reference.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/models
        - src/gxbench/pipeline/params.py
        - src/gxbench/pipeline/recovery.py
        - src/gxbench/pipeline/stage.py
        - src/gxbench/pipeline/validation.py
        - src/gxbench/studies/leaderboard/settings.py
        - src/gxbench/studies/leaderboard/systems.py
      params:
        - leaderboard.seed
        - leaderboard.datasets.${key}
      outs:
        - data/leaderboard/${key}.npz

  score:
    foreach: ${leaderboard.explainers}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/score.py ${key}
      deps:
        - stages/leaderboard/score.py
        - src/gxbench/attacks/common
        - src/gxbench/attacks/deduction.py
        - src/gxbench/attacks/gxattack.py
        - src/gxbench/attacks/loss.py
        - src/gxbench/attacks/search.py
        - src/gxbench/attacks/worst_case.py
        - src/gxbench/core
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/execution
        - src/gxbench/explainers/common
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/generator
        - src/gxbench/heterogeneous/models
        - src/gxbench/heterogeneous/reference.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/pipeline/blocks.py
        - src/gxbench/pipeline/params.py
        - src/gxbench/pipeline/recovery.py
        - src/gxbench/pipeline/stage.py
        - src/gxbench/pipeline/validation.py
        - src/gxbench/randomisation
        - src/gxbench/runners
        - src/gxbench/studies/leaderboard/entry.py
        - src/gxbench/studies/leaderboard/settings.py
        - src/gxbench/studies/leaderboard/systems.py
        - data/leaderboard
        - src/gxbench/explainers/${key}.py
      params:
        - device
        - leaderboard.seed
        - leaderboard.budgets
        - leaderboard.datasets
        - leaderboard.explainers.${key}
      outs:
        - metrics/leaderboard/${key}.csv: {cache: false}

  smooth:
    foreach: ${leaderboard.smoothed}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/smooth.py ${item}
      deps:
        - stages/leaderboard/smooth.py
        - src/gxbench/attacks/common
        - src/gxbench/attacks/deduction.py
        - src/gxbench/attacks/gxattack.py
        - src/gxbench/attacks/loss.py
        - src/gxbench/attacks/search.py
        - src/gxbench/attacks/worst_case.py
        - src/gxbench/core
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/execution
        - src/gxbench/explainers/common
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/explainers/smoothed.py
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/generator
        - src/gxbench/heterogeneous/models
        - src/gxbench/heterogeneous/reference.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/pipeline/blocks.py
        - src/gxbench/pipeline/params.py
        - src/gxbench/pipeline/recovery.py
        - src/gxbench/pipeline/stage.py
        - src/gxbench/pipeline/validation.py
        - src/gxbench/randomisation
        - src/gxbench/runners
        - src/gxbench/studies/leaderboard/entry.py
        - src/gxbench/studies/leaderboard/settings.py
        - src/gxbench/studies/leaderboard/systems.py
        - data/leaderboard
        - src/gxbench/explainers/${item}.py
      params:
        - device
        - leaderboard.seed
        - leaderboard.budgets
        - leaderboard.datasets
        - leaderboard.explainers.${item}
        - leaderboard.smoothing
      outs:
        - metrics/leaderboard/smoothed-${item}.csv: {cache: false}

  rank:
    wdir: ../..
    cmd: sh stages/python stages/leaderboard/rank.py
    deps:
      - stages/leaderboard/rank.py
      - src/gxbench/core
      - src/gxbench/execution
      - src/gxbench/pipeline/params.py
      - src/gxbench/pipeline/recovery.py
      - src/gxbench/pipeline/stage.py
      - src/gxbench/pipeline/validation.py
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
      - src/gxbench/studies/leaderboard/curves.py
      - src/gxbench/studies/leaderboard/settings.py
      - src/gxbench/studies/leaderboard/tables.py
      - metrics/leaderboard
    params:
      - leaderboard
    outs:
      - metrics/leaderboard.csv: {cache: false}
      - metrics/leaderboard-intervals.csv: {cache: false}
      - docs/leaderboard.md: {cache: false}
    metrics:
      - metrics/leaderboard.json: {cache: false}
    plots:
      - plots/leaderboard.png: {cache: false}
