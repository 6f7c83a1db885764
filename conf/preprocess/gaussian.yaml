# Gaussian smoothing.
gaussian:
  _target_: morphotex.filters.Gaussian
  sigma: 1.0
