# Support vector machine with a Gaussian kernel and calibrated probabilities.
_target_: morphotex.learners.SVMClassifier
C: 10.0
width: 1.0
gamma: null
blocks: weighted
balanced: true
max_centres: 3000
space:
  C: tag(log, interval(0.1, 1000))
  width: tag(log, interval(0.25, 4))
