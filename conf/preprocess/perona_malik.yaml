# Smooth within regions and keep their edges.
perona_malik:
  _target_: morphotex.filters.PeronaMalik
  steps: 20
  kappa: 0.1
  rate: 0.2
  conduction: exponential
