# A small U-Net that learns to outline each object from numbered masks; for task=instances.
_target_: morphotex.segmentation.UNetSegmenter
steps: null
width: 32
diameter: null
threshold: 0.5
min_confidence: 0.35
space:
  threshold: choice(0.4, 0.5, 0.6)
  min_confidence: choice(0.25, 0.35, 0.45, 0.55)
