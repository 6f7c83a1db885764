# @package _global_
# Draw a box round each object, learning from --regions or --masks.
defaults: [_self_]

task:
  _target_: morphotex.tasks.detect.task.Detection

# Every trial scans the images again, so there are few inner folds.
overrides: ["search.folds=2"]
