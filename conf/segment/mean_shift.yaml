# Mean shift on the pixels' colours, which chooses its own number of clusters.
_target_: morphotex.segmentation.MeanShiftSegmenter
bandwidth: 0.04
reach: null
colour_space: lab
smoothing: 0.005
polarity: auto
dye: none
theta: null
max_side: null
naming: edges
darkness: 2.0
keep: auto
opening: 0.005
min_area: 0.00005
split: false
space:
  bandwidth: choice(0.02, 0.04, 0.06, 0.1)
  colour_space: choice(lab, rgb, grey)
  darkness: choice(0.5, 1.0, 2.0, 4.0)
  keep: choice(auto, cell, central)
