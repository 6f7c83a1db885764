# Give each image, region or table row a class.
_target_: morphotex.study.tasks.classify.Classification
# With --positive CLASS: set the threshold, on training data, that finds this share of that class.
sensitivity: null
# Where the data has masks, use them instead of an experiment's segmenter.
prefer_masks: false
