# Finds each nucleus of a field, a section, a smear or a crop. It reads polarity, stain and size from the image.
_target_: morphotex.segmentation.AutoSegmenter
polarity: auto
diameter: null
