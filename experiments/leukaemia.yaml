# @package _global_
# Find the white cells of a crop or a field, measure their area, perimeter and colour, and take the nearest mean.
defaults:
  - override /segment: auto
  - override /descriptor: shape
  - override /classifier: min_distance

overrides: ["segment.polarity=dark", "descriptor.shape.features=basic", "descriptor.shape.objects=each"]
