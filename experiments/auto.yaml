# @package _global_
# For `tune`: search preprocessing, segmentation, blocks and classifier, and keep the default unless beaten.
defaults:
  - override /descriptor: standard

overrides:
  - preprocess=none,clahe,median
  - segment=none,otsu
  # All blocks, those that ignore which way up the image is, and those that ignore where things lie.
  - descriptor.blocks=all,[colour,texture,motifs,filters,centre,foreground,radial],[colour,texture,patches,edges,motifs,contours,filters]
  - classifier=kernel_ridge,svm
  - search.trials=12
  - search.folds=5
  - search.margin=2
