# Rough sets: readable rules on the fewest features that tell the classes apart.
_target_: morphotex.learners.RoughSetClassifier
discretiser: auto
bins: 4
balanced: true
space:
  discretiser: choice(auto, quantile)
  bins: choice(2, 3, 4, 6)
