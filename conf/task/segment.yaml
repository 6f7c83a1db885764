# @package _global_
# Find the nuclei and cells, or the one kind of object, learning from --masks.
defaults:
  - override /segment: refined

task:
  _target_: morphotex.tasks.segment.task.Segmentation

# Trials share their clusters, so many are cheap. A setting that is a little better on most images may
# fail outright on a few that the search has not seen, so the margin is wide.
overrides: ["search.trials=40", "search.margin=2"]
