# @package _global_
# Give each image, case or table row a number, with a prediction interval.
defaults:
  - override /data: collagen

task:
  _target_: morphotex.tasks.regress.task.Regression
  # The share of true values that prediction intervals are to hold.
  coverage: 0.9
  # Where the data has masks, use them instead of an experiment's segmenter.
  prefer_masks: false
  # What is shuffled on held-out folds, to show what matters: none, blocks, or features (named ones too).
  importance: blocks
