# The subset of features on which the chosen classifier cross-validates best.
_target_: morphotex.learners.WrapperSelector
candidates: 6
folds: 5
repeats: 1
patience: 5
balanced: true
