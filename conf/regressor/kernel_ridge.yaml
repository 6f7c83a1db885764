# Kernel ridge regression, which tunes its own penalty by leaving out each group in closed form.
_target_: morphotex.learners.KernelRidgeRegressor
alpha: null
width: 1.5
gamma: null
blocks: weighted
max_centres: 3000
space:
  width: tag(log, interval(0.25, 4))
