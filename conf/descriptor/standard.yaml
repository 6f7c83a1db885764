# The default: named blocks of colour, texture, structure and, with masks, shape.
standard:
  _target_: morphotex.descriptors.Standard
  blocks: all
  size: 256
