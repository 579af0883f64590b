# The randomisation tests; see docs/sanity.md.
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
      - src/gxbench/execution
      - src/gxbench/explainers/common
      - src/gxbench/explainers/fixed_hash.py
      - src/gxbench/explainers/gnnexplainer.py
      - src/gxbench/explainers/grad.py
      - src/gxbench/explainers/gradcam.py
      - src/gxbench/explainers/guidedbp.py
      - src/gxbench/explainers/ig.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/explainers/random.py
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/pipeline
      - src/gxbench/randomisation
      - src/gxbench/studies/sanity/experiments.py
      - src/gxbench/studies/sanity/networks.py
      - src/gxbench/studies/sanity/noisy.py
      - src/gxbench/studies/sanity/plan.py
      - src/gxbench/studies/sanity/runs.py
    params:
      - device
      - sanity.common
      - sanity.experiments
    outs:
      - data/sanity/experiments.npz

  meta_evaluate:
    desc: How reliable each test is.
    wdir: ../..
    cmd: sh stages/python stages/sanity/meta_evaluate.py
    deps:
      - stages/sanity/meta_evaluate.py
      - src/gxbench/core
      - src/gxbench/datasets/arrays.py
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/shapeggen.py
      - src/gxbench/datasets/truth.py
      - src/gxbench/datasets/validation.py
      - src/gxbench/engine
      - src/gxbench/execution
      - src/gxbench/explainers/common
      - src/gxbench/explainers/gnnexplainer.py
      - src/gxbench/explainers/grad.py
      - src/gxbench/explainers/gradcam.py
      - src/gxbench/explainers/guidedbp.py
      - src/gxbench/explainers/ig.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/pipeline
      - src/gxbench/randomisation
      - src/gxbench/studies/sanity/networks.py
      - src/gxbench/studies/sanity/plan.py
      - src/gxbench/studies/sanity/reliability.py
      - src/gxbench/studies/sanity/runs.py
    params:
      - device
      - sanity.common
      - sanity.meta_evaluation
    outs:
      - data/sanity/reliability.npz

  report:
    desc: Tables, figures, and the page that says which claims hold.
    wdir: ../..
    cmd: sh stages/python stages/sanity/report.py
    deps:
      - stages/sanity/report.py
      - data/sanity/experiments.npz
      - data/sanity/reliability.npz
      - src/gxbench/core
      - src/gxbench/datasets/arrays.py
      - src/gxbench/datasets/npz.py
      - src/gxbench/datasets/shapeggen.py
      - src/gxbench/datasets/truth.py
      - src/gxbench/engine
      - src/gxbench/execution
      - src/gxbench/explainers/common
      - src/gxbench/explainers/gnnexplainer.py
      - src/gxbench/explainers/grad.py
      - src/gxbench/explainers/gradcam.py
      - src/gxbench/explainers/guidedbp.py
      - src/gxbench/explainers/ig.py
      - src/gxbench/explainers/pgexplainer.py
      - src/gxbench/models/classifier.py
      - src/gxbench/models/sparse_gcn.py
      - src/gxbench/pipeline
      - src/gxbench/randomisation
      - src/gxbench/report/style.py
      - src/gxbench/report/tidy.py
      - src/gxbench/studies/common
      - src/gxbench/studies/paper/table1.py
      - src/gxbench/studies/sanity/claims.py
      - src/gxbench/studies/sanity/figures.py
      - src/gxbench/studies/sanity/page.py
      - src/gxbench/studies/sanity/plan.py
      - src/gxbench/studies/sanity/results.py
    params:
      - sanity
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
