# @package _global_
# Find, classify and count the objects of whole fields, learning from numbered --masks, boxes or points.
defaults:
  - override /data: fields
  - override /segment: unet
  - override /pool: sum

task:
  _target_: morphotex.tasks.instances.task.InstanceSegmentation

# A segmenter or detector is trained in each inner fold, so there are few.
overrides: ["search.folds=2", "search.margin=2"]
