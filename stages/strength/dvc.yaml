# `make dependencies` writes each stage's source files and `versions`; see docs/pipeline.md.
stages:
  compare:
    foreach: [search, rivals]
    do:
      wdir: ../..
      cmd: sh stages/python stages/strength/compare.py ${item}
      deps:
        - stages/strength/compare.py
        - src/gxbench/attacks
        - src/gxbench/auditing/bench.py
        - src/gxbench/auditing/certificates/edit_space.py
        - src/gxbench/auditing/certificates/flip_sets.py
        - src/gxbench/auditing/certificates/flips.py
        - src/gxbench/auditing/certificates/influence.py
        - src/gxbench/auditing/faithfulness_rows.py
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/reported.py
        - src/gxbench/auditing/rows.py
        - src/gxbench/auditing/subject.py
        - src/gxbench/core
        - src/gxbench/datasets
        - src/gxbench/engine
        - src/gxbench/explainers/common
        - src/gxbench/explainers/grad.py
        - src/gxbench/explainers/ig.py
        - src/gxbench/explainers/pgexplainer.py
        - src/gxbench/graph
        - src/gxbench/metrics
        - src/gxbench/models/classifier.py
        - src/gxbench/models/sparse_gcn.py
        - src/gxbench/report/tidy.py
        - src/gxbench/support/failures.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/scratch.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/simd.py
        - src/gxbench/tasks
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/params.py
        - stages/common/statistics.py
        - stages/strength/settings.py
        - stages/strength/systems.py
        - stages/strength/tables.py
      params:
        - stages/strength/params.yaml:
            - strength.common
            - strength.${item}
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
      outs:
        - metrics/strength/${item}.csv: {cache: false}

  dense:
    wdir: ../..
    cmd: sh stages/python stages/strength/dense.py
    deps:
      - stages/strength/dense.py
      - src/gxbench/attacks/common/aims.py
      - src/gxbench/attacks/common/base.py
      - src/gxbench/attacks/common/candidates.py
      - src/gxbench/attacks/common/horizons.py
      - src/gxbench/attacks/common/objective.py
      - src/gxbench/attacks/common/pairs.py
      - src/gxbench/attacks/common/projection.py
      - src/gxbench/attacks/common/selection.py
      - src/gxbench/attacks/common/soft_scope.py
      - src/gxbench/attacks/gxattack.py
      - src/gxbench/auditing/bench.py
      - src/gxbench/auditing/certificates/edit_space.py
      - src/gxbench/auditing/certificates/flip_sets.py
      - src/gxbench/auditing/certificates/flips.py
      - src/gxbench/auditing/certificates/influence.py
      - src/gxbench/auditing/faithfulness_rows.py
      - src/gxbench/auditing/measuring.py
      - src/gxbench/auditing/rechecking.py
      - src/gxbench/auditing/reported.py
      - src/gxbench/auditing/rows.py
      - src/gxbench/auditing/subject.py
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
      - src/gxbench/metrics
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/scratch.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - src/gxbench/tasks
      - src/gxbench/threats/referee.py
      - src/gxbench/threats/threat.py
      - stages/common/params.py
      - stages/common/statistics.py
      - stages/strength/dense_oracle.py
      - stages/strength/settings.py
      - stages/strength/systems.py
      - stages/strength/tables.py
    params:
      - stages/strength/params.yaml:
          - strength.common
          - strength.dense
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
    outs:
      - metrics/strength/dense.csv: {cache: false}

  models:
    wdir: ../..
    cmd: sh stages/python stages/strength/models.py
    deps:
      - stages/strength/models.py
      - src/gxbench/attacks/common/aims.py
      - src/gxbench/attacks/common/base.py
      - src/gxbench/attacks/common/candidates.py
      - src/gxbench/attacks/common/horizons.py
      - src/gxbench/attacks/common/objective.py
      - src/gxbench/attacks/common/pairs.py
      - src/gxbench/attacks/common/projection.py
      - src/gxbench/attacks/common/selection.py
      - src/gxbench/attacks/common/soft_scope.py
      - src/gxbench/attacks/gxattack.py
      - src/gxbench/attacks/local.py
      - src/gxbench/auditing/bench.py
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
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/graph
      - src/gxbench/metrics
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/scratch.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - src/gxbench/tasks
      - src/gxbench/threats/referee.py
      - src/gxbench/threats/threat.py
      - stages/common/locations.py
      - stages/common/params.py
      - stages/common/statistics.py
      - stages/strength/networks.py
      - stages/strength/settings.py
      - stages/strength/tables.py
    params:
      - stages/strength/params.yaml:
          - strength.common
          - strength.models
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
    outs:
      - metrics/strength/models.csv: {cache: false}

  auroc:
    wdir: ../..
    cmd: sh stages/python stages/strength/auroc.py
    deps:
      - stages/strength/auroc.py
      - src/gxbench/attacks/common/aims.py
      - src/gxbench/attacks/common/base.py
      - src/gxbench/attacks/common/horizons.py
      - src/gxbench/auditing/bench.py
      - src/gxbench/auditing/certificates/edit_space.py
      - src/gxbench/auditing/certificates/flip_sets.py
      - src/gxbench/auditing/certificates/flips.py
      - src/gxbench/auditing/certificates/influence.py
      - src/gxbench/auditing/faithfulness_rows.py
      - src/gxbench/auditing/measuring.py
      - src/gxbench/auditing/rechecking.py
      - src/gxbench/auditing/reported.py
      - src/gxbench/auditing/rows.py
      - src/gxbench/auditing/subject.py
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
      - src/gxbench/metrics
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/scratch.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - src/gxbench/tasks
      - src/gxbench/threats/referee.py
      - src/gxbench/threats/threat.py
      - stages/common/params.py
      - stages/common/statistics.py
      - stages/strength/settings.py
      - stages/strength/systems.py
      - stages/strength/tables.py
    params:
      - stages/strength/params.yaml:
          - strength.common
          - strength.auroc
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
    outs:
      - metrics/strength/auroc.csv: {cache: false}

  report:
    wdir: ../..
    cmd: sh stages/python stages/strength/report.py
    deps:
      - stages/strength/report.py
      - metrics/strength
      - src/gxbench/core
      - src/gxbench/engine
      - src/gxbench/explainers/common/base.py
      - src/gxbench/explainers/common/fit_sample.py
      - src/gxbench/explainers/common/mask_loss.py
      - src/gxbench/explainers/common/pair_mlp.py
      - src/gxbench/explainers/common/tolerance.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/graph
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/parallel.py
      - src/gxbench/support/scratch.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/simd.py
      - src/gxbench/tasks
      - src/gxbench/threats/threat.py
      - stages/common/markdown.py
      - stages/common/names.py
      - stages/common/params.py
      - stages/common/statistics.py
      - stages/strength/page.md.jinja
      - stages/strength/settings.py
      - stages/strength/tables.py
    params:
      - stages/strength/params.yaml:
          - strength
      - stages/traced.yaml:
          - versions.jinja2
          - versions.llvmlite
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scipy
          - versions.torch
          - versions.torch-geometric
    outs:
      - docs/attack-strength.md: {cache: false}
