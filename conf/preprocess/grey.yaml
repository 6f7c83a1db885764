# Convert to grey.
grey:
  _target_: morphotex.filters.Grey
