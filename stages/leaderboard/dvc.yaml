# `make dependencies` writes each stage's source files and `versions`; see docs/pipeline.md.
vars:
  - ../../params.yaml

stages:
  prepare:
    foreach: ${leaderboard.tasks}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/prepare.py ${key}
      deps:
        - stages/leaderboard/prepare.py
        - src/gxbench/api/synhin.py
        - src/gxbench/attacks
        - src/gxbench/auditing/analogue_bench.py
        - src/gxbench/auditing/analogue_rows.py
        - src/gxbench/auditing/bench.py
        - src/gxbench/auditing/certificates/analogues.py
        - src/gxbench/auditing/certificates/edit_space.py
        - src/gxbench/auditing/certificates/flip_sets.py
        - src/gxbench/auditing/certificates/flips.py
        - src/gxbench/auditing/certificates/influence.py
        - src/gxbench/auditing/faithfulness_rows.py
        - src/gxbench/auditing/inputs.py
        - src/gxbench/auditing/links.py
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/reported.py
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
        - src/gxbench/explainers/fixed_hash.py
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/graph
        - src/gxbench/heterogeneous/extraction.py
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/report/tidy.py
        - src/gxbench/support/failures.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/scratch.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - src/gxbench/support/tables.py
        - src/gxbench/tasks
        - src/gxbench/threats
        - stages/common/artefacts.py
        - stages/common/locations.py
        - stages/common/params.py
        - stages/leaderboard/mutagenicity.py
        - stages/leaderboard/networks.py
        - stages/leaderboard/settings.py
        - stages/leaderboard/sources.py
        - stages/leaderboard/stored.py
        - stages/leaderboard/systems.py
      params:
        - device
        - leaderboard.sample
        - leaderboard.tasks.${key}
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
        - metrics/leaderboard/models/${key}.csv: {cache: false}

  score:
    foreach: ${leaderboard.explainers}
    do:
      wdir: ../..
      cmd: sh stages/python stages/leaderboard/score.py ${key}
      deps:
        - stages/leaderboard/score.py
        - data/leaderboard
        - src/gxbench/adapters
        - src/gxbench/api/contract.py
        - src/gxbench/attacks
        - src/gxbench/auditing/analogue_bench.py
        - src/gxbench/auditing/analogue_rows.py
        - src/gxbench/auditing/bench.py
        - src/gxbench/auditing/certificates/analogues.py
        - src/gxbench/auditing/certificates/edit_space.py
        - src/gxbench/auditing/certificates/flip_sets.py
        - src/gxbench/auditing/certificates/flips.py
        - src/gxbench/auditing/certificates/influence.py
        - src/gxbench/auditing/faithfulness_rows.py
        - src/gxbench/auditing/inputs.py
        - src/gxbench/auditing/links.py
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/methods.py
        - src/gxbench/auditing/molecule_truths.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/reported.py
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
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/randomisation/layers.py
        - src/gxbench/randomisation/other_weights.py
        - src/gxbench/report/estimates.py
        - src/gxbench/report/measures.py
        - src/gxbench/report/qualifications.py
        - src/gxbench/report/tidy.py
        - src/gxbench/report/verdict.py
        - src/gxbench/support/failures.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/registry.py
        - src/gxbench/support/scratch.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - src/gxbench/support/tables.py
        - src/gxbench/tasks
        - src/gxbench/threats
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/leaderboard/cell.py
        - stages/leaderboard/clean.py
        - stages/leaderboard/counting.py
        - stages/leaderboard/entry.py
        - stages/leaderboard/mutagenicity.py
        - stages/leaderboard/networks.py
        - stages/leaderboard/settings.py
        - stages/leaderboard/stored.py
        - stages/leaderboard/systems.py
      params:
        - device
        - leaderboard.sample
        - leaderboard.effort
        - leaderboard.tasks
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
        - src/gxbench/adapters
        - src/gxbench/api/contract.py
        - src/gxbench/attacks
        - src/gxbench/auditing/analogue_bench.py
        - src/gxbench/auditing/analogue_rows.py
        - src/gxbench/auditing/bench.py
        - src/gxbench/auditing/certificates/analogues.py
        - src/gxbench/auditing/certificates/edit_space.py
        - src/gxbench/auditing/certificates/flip_sets.py
        - src/gxbench/auditing/certificates/flips.py
        - src/gxbench/auditing/certificates/influence.py
        - src/gxbench/auditing/faithfulness_rows.py
        - src/gxbench/auditing/inputs.py
        - src/gxbench/auditing/links.py
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/methods.py
        - src/gxbench/auditing/molecule_truths.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/reported.py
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
        - src/gxbench/heterogeneous/training.py
        - src/gxbench/metrics
        - src/gxbench/models
        - src/gxbench/randomisation/layers.py
        - src/gxbench/randomisation/other_weights.py
        - src/gxbench/report/estimates.py
        - src/gxbench/report/measures.py
        - src/gxbench/report/qualifications.py
        - src/gxbench/report/tidy.py
        - src/gxbench/report/verdict.py
        - src/gxbench/support/failures.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/registry.py
        - src/gxbench/support/scratch.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - src/gxbench/support/tables.py
        - src/gxbench/tasks
        - src/gxbench/threats
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/leaderboard/cell.py
        - stages/leaderboard/clean.py
        - stages/leaderboard/counting.py
        - stages/leaderboard/entry.py
        - stages/leaderboard/mutagenicity.py
        - stages/leaderboard/networks.py
        - stages/leaderboard/settings.py
        - stages/leaderboard/stored.py
        - stages/leaderboard/systems.py
      params:
        - device
        - leaderboard.sample
        - leaderboard.effort
        - leaderboard.tasks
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

  certify:
    wdir: ../..
    cmd: sh stages/python stages/leaderboard/certify.py
    deps:
      - stages/leaderboard/certify.py
      - data/leaderboard
      - src/gxbench/adapters
      - src/gxbench/api/certifying.py
      - src/gxbench/attacks
      - src/gxbench/auditing
      - src/gxbench/core
      - src/gxbench/datasets/flattening.py
      - src/gxbench/datasets/graph_list.py
      - src/gxbench/datasets/molecules/analogues.py
      - src/gxbench/datasets/molecules/chemistry.py
      - src/gxbench/datasets/molecules/featurising.py
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/typed_arrays.py
      - src/gxbench/datasets/validation.py
      - src/gxbench/engine
      - src/gxbench/explainers/common
      - src/gxbench/explainers/ig.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/graph
      - src/gxbench/heterogeneous/training.py
      - src/gxbench/metrics
      - src/gxbench/models
      - src/gxbench/report/estimates.py
      - src/gxbench/report/measures.py
      - src/gxbench/report/qualifications.py
      - src/gxbench/report/tidy.py
      - src/gxbench/report/verdict.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/registry.py
      - src/gxbench/support/scratch.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - src/gxbench/support/tables.py
      - src/gxbench/tasks
      - src/gxbench/threats
      - stages/common/artefacts.py
      - stages/common/params.py
      - stages/leaderboard/mutagenicity.py
      - stages/leaderboard/networks.py
      - stages/leaderboard/settings.py
      - stages/leaderboard/stored.py
      - stages/leaderboard/systems.py
    params:
      - device
      - leaderboard.sample
      - leaderboard.tasks
      - leaderboard.certificates
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.numba
          - versions.numpy
          - versions.pandas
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
      - metrics/leaderboard/attack/certificates.csv: {cache: false}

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
      - stages/leaderboard/figure.py
      - stages/leaderboard/findings.py
      - stages/leaderboard/intervals.py
      - stages/leaderboard/leaderboard.md.jinja
      - stages/leaderboard/results.py
      - stages/leaderboard/settings.py
      - stages/leaderboard/tables.py
    params:
      - leaderboard
      - stages/traced.yaml:
          - versions.jinja2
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
      - metrics/leaderboard.md: {cache: false}
      - docs/leaderboard.md: {cache: false}
    metrics:
      - metrics/leaderboard.json: {cache: false}
    plots:
      - plots/leaderboard.png: {cache: false}
