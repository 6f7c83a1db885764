# Each channel's total intensity and levels, in the file's units, and the correlations between channels.
intensity:
  _target_: morphotex.descriptors.Intensity
