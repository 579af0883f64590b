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
        - src/gxbench/core/jit.py
        - src/gxbench/core/parallel.py
        - src/gxbench/core/ragged.py
        - src/gxbench/core/schema.py
        - src/gxbench/core/seeds.py
        - src/gxbench/core/settings.py
        - src/gxbench/datasets/arrays.py
        - src/gxbench/datasets/csv_folder.py
        - src/gxbench/datasets/delimited.py
        - src/gxbench/datasets/edge_table.py
        - src/gxbench/datasets/features.py
        - src/gxbench/datasets/graphxai.py
        - src/gxbench/datasets/labels.py
        - src/gxbench/datasets/loading.py
        - src/gxbench/datasets/motif_graphs.py
        - src/gxbench/datasets/named_arrays.py
        - src/gxbench/datasets/names.py
        - src/gxbench/datasets/node_ids.py
        - src/gxbench/datasets/node_table.py
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/ogb.py
        - src/gxbench/datasets/parquet.py
        - src/gxbench/datasets/pickles.py
        - src/gxbench/datasets/planetoid.py
        - src/gxbench/datasets/reading.py
        - src/gxbench/datasets/saved_graphs.py
        - src/gxbench/datasets/shapeggen.py
        - src/gxbench/datasets/splits.py
        - src/gxbench/datasets/table.py
        - src/gxbench/datasets/text.py
        - src/gxbench/datasets/torch_files.py
        - src/gxbench/datasets/truth.py
        - src/gxbench/datasets/typed_arrays.py
        - src/gxbench/datasets/typed_graphs.py
        - src/gxbench/datasets/undirected.py
        - src/gxbench/datasets/validation.py
        - src/gxbench/engine/simd.py
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/generator
        - src/gxbench/heterogeneous/models
        - src/gxbench/heterogeneous/reference.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/models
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
        - src/gxbench/attacks/common
        - src/gxbench/attacks/deduction.py
        - src/gxbench/attacks/gxattack.py
        - src/gxbench/attacks/loss.py
        - src/gxbench/attacks/search.py
        - src/gxbench/attacks/worst_case.py
        - src/gxbench/core/baseline.py
        - src/gxbench/core/crop.py
        - src/gxbench/core/explanation.py
        - src/gxbench/core/failures.py
        - src/gxbench/core/faithfulness.py
        - src/gxbench/core/graph.py
        - src/gxbench/core/jit.py
        - src/gxbench/core/parallel.py
        - src/gxbench/core/ragged.py
        - src/gxbench/core/registry.py
        - src/gxbench/core/schema.py
        - src/gxbench/core/scope.py
        - src/gxbench/core/seeds.py
        - src/gxbench/core/settings.py
        - src/gxbench/core/task.py
        - src/gxbench/core/threat.py
        - src/gxbench/core/top_sets.py
        - src/gxbench/core/truth.py
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/explainers/common/base.py
        - src/gxbench/explainers/common/mask_loss.py
        - src/gxbench/explainers/common/pair_mlp.py
        - src/gxbench/explainers/common/tolerance.py
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/generator
        - src/gxbench/heterogeneous/models
        - src/gxbench/heterogeneous/reference.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/randomisation/base.py
        - src/gxbench/randomisation/cascade.py
        - src/gxbench/randomisation/complexity.py
        - src/gxbench/randomisation/emprt.py
        - src/gxbench/randomisation/explaining.py
        - src/gxbench/randomisation/layers.py
        - src/gxbench/randomisation/model_check.py
        - src/gxbench/randomisation/mprt.py
        - src/gxbench/randomisation/noise.py
        - src/gxbench/randomisation/pools.py
        - src/gxbench/randomisation/run.py
        - src/gxbench/randomisation/similarity.py
        - src/gxbench/randomisation/smprt.py
        - src/gxbench/randomisation/vectors.py
        - src/gxbench/runners/bench.py
        - src/gxbench/runners/failure_log.py
        - src/gxbench/runners/faithfulness_rows.py
        - src/gxbench/runners/fidelity.py
        - src/gxbench/runners/inputs.py
        - src/gxbench/runners/rows.py
        - src/gxbench/runners/targets.py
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
        - src/gxbench/attacks/common
        - src/gxbench/attacks/deduction.py
        - src/gxbench/attacks/gxattack.py
        - src/gxbench/attacks/loss.py
        - src/gxbench/attacks/search.py
        - src/gxbench/attacks/worst_case.py
        - src/gxbench/core/baseline.py
        - src/gxbench/core/crop.py
        - src/gxbench/core/explanation.py
        - src/gxbench/core/failures.py
        - src/gxbench/core/faithfulness.py
        - src/gxbench/core/graph.py
        - src/gxbench/core/jit.py
        - src/gxbench/core/parallel.py
        - src/gxbench/core/ragged.py
        - src/gxbench/core/registry.py
        - src/gxbench/core/schema.py
        - src/gxbench/core/scope.py
        - src/gxbench/core/seeds.py
        - src/gxbench/core/settings.py
        - src/gxbench/core/task.py
        - src/gxbench/core/threat.py
        - src/gxbench/core/top_sets.py
        - src/gxbench/core/truth.py
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/explainers/common/base.py
        - src/gxbench/explainers/common/mask_loss.py
        - src/gxbench/explainers/common/pair_mlp.py
        - src/gxbench/explainers/common/tolerance.py
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/explainers/smoothed.py
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/generator
        - src/gxbench/heterogeneous/models
        - src/gxbench/heterogeneous/reference.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/randomisation/base.py
        - src/gxbench/randomisation/cascade.py
        - src/gxbench/randomisation/complexity.py
        - src/gxbench/randomisation/emprt.py
        - src/gxbench/randomisation/explaining.py
        - src/gxbench/randomisation/layers.py
        - src/gxbench/randomisation/model_check.py
        - src/gxbench/randomisation/mprt.py
        - src/gxbench/randomisation/noise.py
        - src/gxbench/randomisation/pools.py
        - src/gxbench/randomisation/run.py
        - src/gxbench/randomisation/similarity.py
        - src/gxbench/randomisation/smprt.py
        - src/gxbench/randomisation/vectors.py
        - src/gxbench/runners/bench.py
        - src/gxbench/runners/failure_log.py
        - src/gxbench/runners/faithfulness_rows.py
        - src/gxbench/runners/fidelity.py
        - src/gxbench/runners/inputs.py
        - src/gxbench/runners/rows.py
        - src/gxbench/runners/targets.py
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
      - src/gxbench/core/settings.py
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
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
