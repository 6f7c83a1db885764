# @package _global_
# Give each image, case or table row one of some ordered grades, with a prediction interval.
defaults:
  - override /data: fibrosis

task:
  _target_: morphotex.tasks.grade.task.Grading
  # The grades from lowest to highest, such as [mild, moderate, severe]. Numbers and Roman numerals need none.
  order: null
  # The share of true values that prediction intervals are to hold.
  coverage: 0.9
  # Where the data has masks, use them instead of an experiment's segmenter.
  prefer_masks: false
  # What is shuffled on held-out folds, to show what matters: none, blocks, or features (named ones too).
  importance: blocks
