# @package _global_
# Find the nuclei and cells, or the one kind of object, learning from --masks.
defaults:
  - override /segment: refined

task:
  _target_: morphotex.tasks.segment.task.Segmentation

# Trials share their clusters, so many are cheap.
overrides: ["search.trials=40"]
