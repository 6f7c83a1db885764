# Give each image, region or table row a class.
_target_: morphotex.tasks.classify.task.Classification
# With --positive CLASS: set the threshold, on training data, that finds this share of that class.
sensitivity: null
# The class shares at which probabilities are stated: 0.05 for the --positive class, {cancer: 0.05}, or equal.
# By default they are those of the training data. Labels do not change.
prevalence: null
# Where the data has masks, use them instead of an experiment's segmenter.
prefer_masks: false
# What is shuffled on held-out folds, to show what matters: none, blocks, or features (named ones too).
importance: blocks
