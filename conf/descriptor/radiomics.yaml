# IBSI's shape, intensity and texture features of a volume or an image, in its own units.
radiomics:
  _target_: morphotex.descriptors.Radiomics
  spacing: auto
  interpolation: linear
  mask_threshold: auto
  intensity_range: null
  outliers: null
  bin_width: null
  bin_count: null
  ivh_bin_width: null
  ivh_bin_count: null
  aggregation: auto
  families: auto
