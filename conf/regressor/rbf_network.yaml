# Radial basis function network: nearly kernel ridge, but it keeps no training row. The default for a table.
_target_: morphotex.learners.RBFNetworkRegressor
alpha: null
width: 1.0
gamma: null
max_centres: 3000
space:
  width: tag(log, interval(0.25, 4))
