# Relevance vector regression: a sparse Bayesian kernel model that keeps only a few training samples.
_target_: morphotex.learners.RVMRegressor
width: 1.0
gamma: null
blocks: weighted
max_centres: 3000
max_iter: 1000
space:
  width: tag(log, interval(0.25, 4))
