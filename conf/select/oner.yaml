# The features that classify best on their own, by OneR.
_target_: morphotex.learners.OneRSelector
keep: 12
folds: 10
min_bucket: 6
balanced: true
space:
  keep: choice(3, 6, 12, 24, 48, 96)
