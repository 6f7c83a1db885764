# The default of every group. A task may change the defaults above it, and an experiment all of them.
defaults:
  - _self_
  - data: cells
  - preprocess: none
  - segment: none
  - detector: combined
  - descriptor: lbp
  - clean: none
  - select: none
  - classifier: svm
  - search: tpe
  - evaluation: cv
  - compute: local
  - promotion: default
  - task: classify
  - experiment: null

seed: 0
