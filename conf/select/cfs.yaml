# Correlation-based selection: features that say much about the class and little about each other.
_target_: morphotex.learners.CFSSelector
patience: 5
locally_predictive: true
missing_as_value: false
space:
  locally_predictive: choice(true, false)
