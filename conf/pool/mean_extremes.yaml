# Each feature's mean, maximum and minimum over a case's images: for a sign in most of them, or in one.
_target_: morphotex.learners.pooling.Pooling
statistics: [mean, max, min]
# Also learn what one image of a case shows and the others do not.
matched_filter: true
space:
  statistics: [[mean, max, min], [mean], [max, min]]
