# Nearest neighbour, with the chi-square distance for histograms.
_target_: morphotex.learners.NeighboursClassifier
k: 1
metric: auto
balanced: true
space:
  k: choice(1, 2, 3, 5, 9)
