# A median whose window grows until it is free of impulses.
adaptive_median:
  _target_: morphotex.filters.AdaptiveMedian
  window: 7
