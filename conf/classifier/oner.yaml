# OneR: readable rules on the one feature that classifies best.
_target_: morphotex.learners.OneRClassifier
min_bucket: 6
balanced: true
space:
  min_bucket: choice(3, 6, 12, 24)
