# Naive Bayes, which takes numeric, nominal and missing values as they are.
_target_: morphotex.learners.NaiveBayesClassifier
numeric: gaussian
pooling: 0.0
smoothing: 1.0
balanced: true
space:
  numeric: choice(gaussian, mdl)
  pooling: interval(0, 1)
  smoothing: tag(log, interval(0.1, 3))
