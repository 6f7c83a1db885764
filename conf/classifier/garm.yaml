# GARM: a few short, readable rules for each class, found by a genetic search.
_target_: morphotex.learners.GARMClassifier
discretiser: auto
bins: 4
ranges: true
max_conditions: 4
max_rules: 20
min_confidence: 0.6
min_support: 0.02
population: 60
generations: 50
voting: mean
balanced: true
space:
  discretiser: choice(auto, quantile)
  bins: choice(3, 4, 6, 8)
  max_conditions: choice(2, 3, 4)
  min_confidence: interval(0.5, 0.95)
  min_support: tag(log, interval(0.01, 0.2))
