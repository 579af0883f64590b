# The randomisation tests; see docs/sanity.md.
# `make dependencies` writes each stage's source files and `versions`; see docs/pipeline.md.
stages:
  experiment:
    desc: Layer orders, sample counts, added noise, complexity curves and rankings.
    wdir: ../..
    cmd: sh stages/python stages/sanity/experiment.py
    deps:
      - stages/sanity/experiment.py
      - src/gxbench/core
      - src/gxbench/datasets/arrays.py
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/shapeggen.py
      - src/gxbench/datasets/truth.py
      - src/gxbench/datasets/validation.py
      - src/gxbench/engine
      - src/gxbench/explainers/common
      - src/gxbench/explainers/fixed_hash.py
      - src/gxbench/explainers/gnnexplainer.py
      - src/gxbench/explainers/grad.py
      - src/gxbench/explainers/gradcam.py
      - src/gxbench/explainers/guidedbp.py
      - src/gxbench/explainers/ig.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/explainers/random.py
      - src/gxbench/graph
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/randomisation/base.py
      - src/gxbench/randomisation/cascade.py
      - src/gxbench/randomisation/complexity.py
      - src/gxbench/randomisation/emprt.py
      - src/gxbench/randomisation/explaining.py
      - src/gxbench/randomisation/layers.py
      - src/gxbench/randomisation/meta.py
      - src/gxbench/randomisation/mprt.py
      - src/gxbench/randomisation/noise.py
      - src/gxbench/randomisation/pools.py
      - src/gxbench/randomisation/similarity.py
      - src/gxbench/randomisation/smprt.py
      - src/gxbench/randomisation/vectors.py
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
      - stages/sanity/experiments.py
      - stages/sanity/networks.py
      - stages/sanity/noisy.py
      - stages/sanity/plan.py
      - stages/sanity/runs.py
    params:
      - device
      - sanity.common
      - sanity.experiments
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
    outs:
      - data/sanity/experiments.npz

  meta_evaluate:
    desc: How reliable each test is.
    wdir: ../..
    cmd: sh stages/python stages/sanity/meta_evaluate.py
    meta: {never_runs: [gnnexplainer]}
    deps:
      - stages/sanity/meta_evaluate.py
      - src/gxbench/core
      - src/gxbench/datasets/arrays.py
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/shapeggen.py
      - src/gxbench/datasets/truth.py
      - src/gxbench/datasets/validation.py
      - src/gxbench/engine
      - src/gxbench/explainers/common
      - src/gxbench/explainers/grad.py
      - src/gxbench/explainers/gradcam.py
      - src/gxbench/explainers/guidedbp.py
      - src/gxbench/explainers/ig.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/graph
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/randomisation/base.py
      - src/gxbench/randomisation/cascade.py
      - src/gxbench/randomisation/complexity.py
      - src/gxbench/randomisation/emprt.py
      - src/gxbench/randomisation/explaining.py
      - src/gxbench/randomisation/layers.py
      - src/gxbench/randomisation/meta.py
      - src/gxbench/randomisation/mprt.py
      - src/gxbench/randomisation/noise.py
      - src/gxbench/randomisation/pools.py
      - src/gxbench/randomisation/similarity.py
      - src/gxbench/randomisation/smprt.py
      - src/gxbench/randomisation/vectors.py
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
      - stages/sanity/networks.py
      - stages/sanity/plan.py
      - stages/sanity/reliability.py
      - stages/sanity/runs.py
    params:
      - device
      - sanity.common
      - sanity.meta_evaluation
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
    outs:
      - data/sanity/reliability.npz

  report:
    desc: Tables, figures, and the page that says which claims hold.
    wdir: ../..
    cmd: sh stages/python stages/sanity/report.py
    meta: {never_runs: [gnnexplainer, grad, gradcam, guidedbp, ig, pgexplainer]}
    deps:
      - stages/sanity/report.py
      - data/sanity
      - src/gxbench/core
      - src/gxbench/datasets/arrays.py
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/shapeggen.py
      - src/gxbench/datasets/truth.py
      - src/gxbench/engine
      - src/gxbench/explainers/common/base.py
      - src/gxbench/explainers/common/tolerance.py
      - src/gxbench/graph
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/randomisation/base.py
      - src/gxbench/randomisation/cascade.py
      - src/gxbench/randomisation/complexity.py
      - src/gxbench/randomisation/emprt.py
      - src/gxbench/randomisation/explaining.py
      - src/gxbench/randomisation/layers.py
      - src/gxbench/randomisation/meta.py
      - src/gxbench/randomisation/mprt.py
      - src/gxbench/randomisation/noise.py
      - src/gxbench/randomisation/pools.py
      - src/gxbench/randomisation/similarity.py
      - src/gxbench/randomisation/smprt.py
      - src/gxbench/randomisation/vectors.py
      - src/gxbench/report/style.py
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
      - stages/common/artefacts.py
      - stages/common/markdown.py
      - stages/common/names.py
      - stages/common/params.py
      - stages/common/statistics.py
      - stages/common/verdicts.py
      - stages/sanity/claims.py
      - stages/sanity/figures.py
      - stages/sanity/page.py
      - stages/sanity/plan.py
      - stages/sanity/results.py
    params:
      - sanity
      - stages/traced.yaml:
          - versions.llvmlite
          - versions.matplotlib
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
    plots:
      - metrics/sanity.csv:
          cache: false
      - metrics/meta_evaluation.csv:
          cache: false
      - plots/sanity/meta_evaluation.png:
          cache: false
      - plots/sanity/layer_order.png:
          cache: false
      - plots/sanity/added_noise.png:
          cache: false
      - plots/sanity/samples.png:
          cache: false
      - plots/sanity/complexity_curves.png:
          cache: false
      - plots/sanity/emprt_variants.png:
          cache: false
      - plots/sanity/ranking.png:
          cache: false
    outs:
      - docs/sanity-results.md:
          cache: false
