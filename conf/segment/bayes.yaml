# A Bayesian classifier of pixel colours that learns from reference masks; for task=segment.
_target_: morphotex.segmentation.BayesSegmenter
colour_space: rgb
bins: 32
loss_ratio: 1.0
pseudo_count: 1.0
clean: true
keep: all
min_area: 0.0003
space:
  colour_space: choice(rgb, hsv, ycbcr, lab)
  bins: choice(16, 32)
  keep: choice(all, central)
