# Each feature's mean, maximum and minimum over a case's images: for a sign in most of them, or in one.
_target_: morphotex.learners.pooling.Pooling
statistics: [mean, max, min]
space:
  statistics: [[mean, max, min], [mean], [max, min]]
