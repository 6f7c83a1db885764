# The median of a square window.
median:
  _target_: morphotex.filters.Median
  window: 3
