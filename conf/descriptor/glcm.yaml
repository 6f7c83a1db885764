# Haralick's features of grey-level co-occurrence.
glcm:
  _target_: morphotex.descriptors.GLCM
  levels: 32
  distances: 1
  angles: mean_range
  colour: false
