# A segmenter or detector that you trained on other patients, such as segment.model=nuclei/3.
_target_: morphotex.extraction.pipeline.PinnedModel
model: null
