# @package _global_
# Find, classify and count the objects of whole fields, learning from numbered --masks, boxes or points.
defaults:
  - override /data: fields
  - override /segment: unet
  - override /pool: sum

task:
  _target_: morphotex.tasks.instances.task.InstanceSegmentation

overrides:
  # A segmenter or detector is trained in each inner fold, so there are few.
  - "search.folds=2"
  - "search.margin=2"
  # A field holds hundreds of objects, and the other blocks would take twice as long again.
  - "descriptor.standard.blocks=[colour,texture,filters,radial,size,shape,regions]"
