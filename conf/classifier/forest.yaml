# Random forest: many decision trees that vote.
_target_: morphotex.learners.ForestClassifier
trees: 200
splits: best
features: sqrt
min_leaf: 1
max_leaves: 2048
balanced: true
space:
  splits: choice(best, random)
  min_leaf: choice(1, 2, 4, 8)
