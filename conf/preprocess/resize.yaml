# Resize to a square, or to a longer side with keep_aspect.
resize:
  _target_: morphotex.filters.Resize
  size: 256
  keep_aspect: false
