# Replace salt-and-pepper impulses and no other pixel.
switching_median:
  _target_: morphotex.filters.SwitchingMedian
  keep_areas: true
