# The sum over a case's images: of the counts in task=instances, and elsewhere of each feature.
_target_: morphotex.learners.pooling.Pooling
statistics: [sum]
matched_filter: false
