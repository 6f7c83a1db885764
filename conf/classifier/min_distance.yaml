# Minimum distance: the class whose mean is nearest.
_target_: morphotex.learners.MinimumDistanceClassifier
scale: standard
space:
  scale: choice(standard, within)
