# The size, outline and colour of the object in each mask, and of its nucleus.
shape:
  _target_: morphotex.descriptors.Shape
  features: all
  objects: largest
