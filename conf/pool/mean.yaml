# Each feature's mean over a case's images: for a sign that most of them show.
_target_: morphotex.learners.pooling.Pooling
statistics: [mean]
matched_filter: false
