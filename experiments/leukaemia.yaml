# @package _global_
# Threshold each cell of a crop or a field, measure its area, perimeter and colour, and take the nearest mean.
defaults:
  - override /segment: otsu
  - override /descriptor: shape
  - override /classifier: min_distance

overrides:
  - segment.polarity=dark
  - segment.keep=each
  - descriptor.shape.features=basic
  - descriptor.shape.objects=each
