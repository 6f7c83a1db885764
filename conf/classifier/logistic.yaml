# Logistic regression: a linear model with one weight a feature.
_target_: morphotex.learners.LogisticClassifier
C: 1.0
balanced: true
space:
  C: tag(log, interval(0.001, 100))
