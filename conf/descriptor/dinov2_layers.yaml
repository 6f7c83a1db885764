# Frozen DINOv2 at four depths, over the image and its mirror image.
dinov2_layers:
  _target_: morphotex.descriptors.DeepLayers
  model: facebook/dinov2-small
  size: 224
  device: auto
  precision: float32
  mirror: true
