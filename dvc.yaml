# The GXAttack paper. `dvc repro tabulate` stops at Table 1.
# `make dependencies` writes each stage's source files and `versions`; see docs/pipeline.md.
stages:
  trace:
    cmd: sh stages/python stages/common/trace.py
    deps:
      - stages/common/trace.py
      - requirements.txt
      - src/gxbench/core
      - src/gxbench/engine
      - src/gxbench/explainers
      - src/gxbench/graph
      - src/gxbench/metrics/heads.py
      - src/gxbench/metrics/large_scopes.py
      - src/gxbench/metrics/levels.py
      - src/gxbench/metrics/refinement.py
      - src/gxbench/metrics/set_search.py
      - src/gxbench/metrics/set_weights.py
      - src/gxbench/metrics/shortlist.py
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
      - stages/common/imports.py
    outs:
      - stages/traced.yaml: {cache: false}

  generate:
    foreach: ${datasets}
    do:
      cmd: sh stages/python stages/paper/generate.py ${key}
      deps:
        - stages/paper/generate.py
        - src/gxbench/datasets/arrays.py
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/shapeggen.py
        - src/gxbench/datasets/truth.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/tables.py
        - stages/common/artefacts.py
        - stages/common/params.py
      params:
        - seeds
        - datasets.${key}
        - stages/traced.yaml:
            - versions.numpy
            - versions.pandas
            - versions.pydantic
            - versions.ruamel-yaml
            - versions.scikit-learn
            - versions.scipy
      outs:
        - data/graphs/${key}/${key}.npz

  train:
    foreach: ${datasets}
    do:
      cmd: sh stages/python stages/paper/train.py ${key}
      deps:
        - stages/paper/train.py
        - data/graphs/${key}
        - src/gxbench/core/ragged.py
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/validation.py
        - src/gxbench/graph/schema.py
        - src/gxbench/models/classifier.py
        - src/gxbench/models/sparse_gcn.py
        - src/gxbench/models/weights.py
        - src/gxbench/support/jit.py
        - src/gxbench/support/moving.py
        - src/gxbench/support/parallel.py
        - src/gxbench/support/seeds.py
        - src/gxbench/support/settings.py
        - src/gxbench/support/tables.py
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/paper/stored.py
      params:
        - seeds
        - model
        - stages/traced.yaml:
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
        - data/models/${key}/${key}.npz
        - data/accuracy/${key}.npz

  fit:
    foreach: ${datasets}
    do:
      cmd: sh stages/python stages/paper/fit.py ${key}
      deps:
        - stages/paper/fit.py
        - data/graphs/${key}
        - data/models/${key}
        - src/gxbench/core
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/validation.py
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
        - src/gxbench/models/weights.py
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
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/paper/stored.py
      params:
        - device
        - seeds
        - model
        - explainers.pgexplainer
        - stages/traced.yaml:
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
        - data/explainers/${key}/${key}.npz

  attack:
    foreach: ${datasets}
    do:
      cmd: sh stages/python stages/paper/attack.py ${key}
      deps:
        - stages/paper/attack.py
        - data/graphs/${key}
        - data/models/${key}
        - data/explainers/${key}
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
        - src/gxbench/auditing/measuring.py
        - src/gxbench/auditing/rechecking.py
        - src/gxbench/auditing/reported.py
        - src/gxbench/auditing/rows.py
        - src/gxbench/auditing/subject.py
        - src/gxbench/core
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/validation.py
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
        - src/gxbench/models/weights.py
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
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/paper/benches.py
        - stages/paper/blocks.py
        - stages/paper/stored.py
      params:
        - device
        - seeds
        - top_fraction
        - model
        - explainers.pgexplainer
        - datasets.${key}
        - attack
        - stages/traced.yaml:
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
        - data/attacks/${key}.npz

  baselines:
    foreach: ${datasets}
    do:
      cmd: sh stages/python stages/paper/baselines.py ${key}
      deps:
        - stages/paper/baselines.py
        - data/graphs/${key}
        - data/models/${key}
        - data/explainers/${key}
        - src/gxbench/attacks/common/aims.py
        - src/gxbench/attacks/common/base.py
        - src/gxbench/attacks/common/horizons.py
        - src/gxbench/attacks/common/pairs.py
        - src/gxbench/attacks/flip.py
        - src/gxbench/attacks/rewire.py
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
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/validation.py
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
        - src/gxbench/models/weights.py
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
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/paper/benches.py
        - stages/paper/blocks.py
        - stages/paper/stored.py
      params:
        - device
        - seeds
        - top_fraction
        - model
        - explainers.pgexplainer
        - datasets.${key}
        - attack.budget
        - stages/traced.yaml:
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
        - data/baselines/${key}.npz

  # It depends on all of params.yaml, so that a misspelt block, which no other stage reads, is still reported.
  tabulate:
    cmd: sh stages/python stages/paper/tabulate_attacks.py
    deps:
      - stages/paper/tabulate_attacks.py
      - data/attacks
      - data/baselines
      - src/gxbench/datasets/npz.py
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/tables.py
      - stages/common/artefacts.py
      - stages/common/names.py
      - stages/common/params.py
      - stages/paper/table1.py
    params:
      - params.yaml:
      - stages/traced.yaml:
          - versions.matplotlib
          - versions.numpy
          - versions.pandas
          - versions.pillow
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scipy
          - versions.tabulate
    outs:
      - metrics/table1.csv: {cache: false}
      - metrics/table1.md: {cache: false}
      - metrics/table1_further.csv: {cache: false}
      - metrics/gradient_gain.csv: {cache: false}
    metrics:
      - metrics/summary.json: {cache: false}
    plots:
      - plots/table1.png: {cache: false}

  transfer:
    foreach: ${explainers}
    do:
      cmd: sh stages/python stages/paper/transfer.py ${key}
      meta: {never_runs: [pgexplainer]}  # unless it is the key
      deps:
        - stages/paper/transfer.py
        - data/graphs
        - data/models
        - data/attacks
        - data/baselines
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
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/validation.py
        - src/gxbench/engine
        - src/gxbench/explainers/common/base.py
        - src/gxbench/explainers/common/tolerance.py
        - src/gxbench/graph
        - src/gxbench/metrics
        - src/gxbench/models/classifier.py
        - src/gxbench/models/sparse_gcn.py
        - src/gxbench/models/weights.py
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
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/paper/benches.py
        - stages/paper/blocks.py
        - stages/paper/stored.py
      params:
        - device
        - seeds
        - top_fraction
        - model
        - datasets
        - explainers.${key}
        - stages/traced.yaml:
            - code.${key}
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
        - data/transfer/${key}.npz

  sweep:
    cmd: sh stages/python stages/paper/sweep.py
    deps:
      - stages/paper/sweep.py
      - data/graphs/${sweeps.dataset}
      - data/models/${sweeps.dataset}
      - data/explainers/${sweeps.dataset}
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
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/validation.py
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
      - src/gxbench/models/weights.py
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
      - src/gxbench/threats/referee.py
      - src/gxbench/threats/threat.py
      - stages/common/artefacts.py
      - stages/common/params.py
      - stages/paper/benches.py
      - stages/paper/blocks.py
      - stages/paper/stored.py
    params:
      - device
      - seeds
      - top_fraction
      - model
      - explainers.pgexplainer
      - datasets.${sweeps.dataset}
      - attack
      - sweeps
      - stages/traced.yaml:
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
      - data/sweeps/gxattack.npz

  replicate:
    foreach: ${datasets}
    do:
      cmd: sh stages/python stages/paper/replicate.py ${key}
      deps:
        - stages/paper/replicate.py
        - data/graphs/${key}
        - src/gxbench/attacks/common/aims.py
        - src/gxbench/attacks/common/base.py
        - src/gxbench/attacks/common/candidates.py
        - src/gxbench/attacks/common/horizons.py
        - src/gxbench/attacks/common/objective.py
        - src/gxbench/attacks/common/pairs.py
        - src/gxbench/attacks/common/projection.py
        - src/gxbench/attacks/common/selection.py
        - src/gxbench/attacks/common/soft_scope.py
        - src/gxbench/attacks/flip.py
        - src/gxbench/attacks/gxattack.py
        - src/gxbench/attacks/rewire.py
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
        - src/gxbench/datasets/npz.py
        - src/gxbench/datasets/validation.py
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
        - src/gxbench/models/weights.py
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
        - src/gxbench/threats/referee.py
        - src/gxbench/threats/threat.py
        - stages/common/artefacts.py
        - stages/common/params.py
        - stages/paper/benches.py
        - stages/paper/blocks.py
        - stages/paper/stored.py
      params:
        - device
        - seeds
        - top_fraction
        - explainers.pgexplainer
        - datasets.${key}
        - as_published
        - stages/traced.yaml:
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
        - data/as_published/${key}.npz

  analyse:
    cmd: sh stages/python stages/paper/analyse.py
    deps:
      - stages/paper/analyse.py
      - data/graphs
      - data/accuracy
      - data/attacks
      - data/baselines
      - data/as_published
      - data/transfer
      - data/sweeps
      - src/gxbench/core
      - src/gxbench/datasets/npz.py
      - src/gxbench/graph
      - src/gxbench/metrics/top_sets.py
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/support/tables.py
      - src/gxbench/threats/threat.py
      - stages/common/artefacts.py
      - stages/common/names.py
      - stages/common/params.py
      - stages/common/statistics.py
      - stages/paper/blocks.py
      - stages/paper/confidence.py
      - stages/paper/counts.py
      - stages/paper/datasets.py
      - stages/paper/observations.py
      - stages/paper/presumptions.py
      - stages/paper/properties.py
      - stages/paper/published.py
      - stages/paper/questions.py
      - stages/paper/replication.py
      - stages/paper/sweeps.py
      - stages/paper/table1.py
      - stages/paper/transferability.py
    params:
      - datasets
      - explainers
      - sweeps.dataset
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.matplotlib
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pillow
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scipy
          - versions.tabulate
          - versions.torch
    outs:
      - metrics/datasets.csv: {cache: false}
      - metrics/accuracy.csv: {cache: false}
      - metrics/as_published.csv: {cache: false}
      - metrics/confidence.csv: {cache: false}
      - metrics/presumptions.csv: {cache: false}
      - metrics/observations.csv: {cache: false}
      - metrics/questions.csv: {cache: false}
      - metrics/transfer.csv: {cache: false}
      - metrics/transfer_margins.csv: {cache: false}
      - metrics/sweeps.csv: {cache: false}
    plots:
      - plots/figure2_correctness.png: {cache: false}
      - plots/figure3_changes.png: {cache: false}
      - plots/figure4_confidence.png: {cache: false}
      - plots/figure5_degree.png: {cache: false}
      - plots/figure6_budget.png: {cache: false}
      - plots/figure7_steps.png: {cache: false}
      - plots/beta.png: {cache: false}
      - plots/transfer.png: {cache: false}

  illustrate:
    cmd: sh stages/python stages/paper/illustrate.py
    deps:
      - stages/paper/illustrate.py
      - data/graphs/${case_study.dataset}
      - data/models/${case_study.dataset}
      - data/explainers/${case_study.dataset}
      - data/attacks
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
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/validation.py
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
      - src/gxbench/models/weights.py
      - src/gxbench/report/style.py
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
      - src/gxbench/threats/referee.py
      - src/gxbench/threats/threat.py
      - stages/common/artefacts.py
      - stages/common/names.py
      - stages/common/params.py
      - stages/paper/benches.py
      - stages/paper/blocks.py
      - stages/paper/case_study.py
      - stages/paper/stored.py
    params:
      - device
      - seeds
      - top_fraction
      - model
      - explainers.pgexplainer
      - case_study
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
          - versions.scipy
          - versions.torch
          - versions.torch-geometric
    plots:
      - plots/figure8_graphs.png: {cache: false}
      - plots/figure9_matrices.png: {cache: false}

  conclude:
    cmd: sh stages/python stages/paper/conclude.py
    deps:
      - stages/paper/conclude.py
      - metrics/table1.csv
      - metrics/gradient_gain.csv
      - metrics/datasets.csv
      - metrics/accuracy.csv
      - metrics/as_published.csv
      - metrics/confidence.csv
      - metrics/presumptions.csv
      - metrics/observations.csv
      - metrics/questions.csv
      - metrics/transfer.csv
      - metrics/transfer_margins.csv
      - metrics/sweeps.csv
      - src/gxbench/core
      - src/gxbench/graph
      - src/gxbench/metrics/top_sets.py
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
      - src/gxbench/support/failures.py
      - src/gxbench/support/jit.py
      - src/gxbench/support/moving.py
      - src/gxbench/support/seeds.py
      - src/gxbench/support/settings.py
      - src/gxbench/threats/threat.py
      - stages/common/markdown.py
      - stages/common/names.py
      - stages/common/params.py
      - stages/common/verdicts.py
      - stages/paper/blocks.py
      - stages/paper/claims.py
      - stages/paper/page.py
      - stages/paper/published.py
      - stages/paper/replication.py
      - stages/paper/results.md.jinja
      - stages/paper/table1.py
    params:
      - sweeps.dataset
      - stages/traced.yaml:
          - versions.jinja2
          - versions.llvmlite
          - versions.matplotlib
          - versions.numba
          - versions.numpy
          - versions.pandas
          - versions.pillow
          - versions.pydantic
          - versions.ruamel-yaml
          - versions.scipy
          - versions.tabulate
          - versions.torch
    outs:
      - docs/results.md: {cache: false}

plots:
  - metrics/sweeps.csv:
      template: stages/paper/sweeps.vega.json
      title: GXAttack as one parameter varies
      x: value
      y: mean
