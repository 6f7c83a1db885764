# Statistics of each colour channel.
colour:
  _target_: morphotex.descriptors.ColourStatistics
  channels: rgb
