# Boosted windows on cell histograms of local binary patterns.
_target_: morphotex.detection.WindowDetector
features: [lbp]
rounds: 200
depth: 2
mining_passes: 2
flips: horizontal
scale_step: 1.25
overlap: 0.3
threshold: 0.6
space:
  depth: choice(1, 2, 3)
  flips: choice(horizontal, both)
