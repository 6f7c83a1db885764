# @package _global_
# The most accurate recipe: the default's blocks and DINOv2's, stacked. It downloads the network once.
overrides:
  - descriptor=[standard,dinov2_layers]
  - classifier.stacked=true
  - regressor.stacked=true
