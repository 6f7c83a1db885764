# Each feature's maximum and minimum over a case's images: for a sign that one of many shows.
_target_: morphotex.learners.pooling.Pooling
statistics: [max, min]
matched_filter: true
