# @package _global_
# The first tour: find each nucleus by k-means, describe it, and classify by RVM; k and the width are tuned.
defaults:
  - override /segment: kmeans
  - override /descriptor: standard
  - override /classifier: rvm

overrides:
  - "segment.k=3,4,5,6"
  - "segment.keep=cell"
  - "segment.distance=euclidean"
  - "segment.colour_space=lab"
  - "segment.smoothing=0.005"
  - "segment.darkness=2"
