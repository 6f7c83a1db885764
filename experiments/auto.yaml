# @package _global_
# For `tune`: search preprocessing, segmentation, blocks and classifier, and keep the default unless beaten.
defaults:
  - override /descriptor: standard

tune_only: true
overrides:
  - preprocess=none,clahe,median
  - segment=none,otsu,kmeans
  # Each further setting of a segmenter would describe every image again.
  - segment.sigma=1.0
  - segment.keep=central
  - segment.k=4
  - segment.distance=euclidean
  - segment.smoothing=0.005
  - segment.colour_space=lab
  - segment.darkness=1.0
  # All blocks, those that ignore which way up the image is, and those that ignore where things lie.
  - descriptor.blocks=all,[colour,palette,texture,motifs,filters,centre,foreground,radial],[colour,palette,texture,patches,motifs,contours,filters]
  - descriptor.standard.size=256,512
  - classifier=kernel_ridge,svm
  - search.trials=12
  - search.folds=5
  # Among a dozen recipes of like merit, one would beat the default by less than this through luck alone.
  - search.margin=3
# No filter or segmenter takes a volume.
volume_overrides:
  - descriptor=radiomics,[radiomics,standard]
  - classifier=kernel_ridge,svm
  - search.trials=4
  - search.folds=5
  - search.margin=3
