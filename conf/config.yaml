# The default of every group. A task may change the defaults above it, and an experiment all of them.
defaults:
  - _self_
  - data: cells
  - preprocess: none
  - segment: none
  - detector: combined
  - descriptor: standard  # For volumes, radiomics takes its place.
  - pool: mean_extremes  # Only with --case.
  - clean: none
  - select: none
  - classifier: kernel_ridge  # For a table, rbf_network takes its place.
  - regressor: kernel_ridge  # Likewise.
  - search: tpe
  - evaluation: cv
  - compute: local
  - promotion: default
  - task: classify
  - experiment: null

seed: 0
