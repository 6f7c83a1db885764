# @package _global_
# Threshold a one-cell crop, measure its area, perimeter and colour, and take the nearest class mean.
defaults:
  - override /segment: otsu
  - override /descriptor: shape
  - override /classifier: min_distance

overrides: ["segment.polarity=dark", "descriptor.shape.features=basic"]
