# Histograms of the colour channels.
colour_histogram:
  _target_: morphotex.descriptors.ColourHistogram
  channels: hsv
  bins: 16
  joint: false
