# The embedding of frozen DINOv2, or of another vision network, such as an .onnx file.
dinov2:
  _target_: morphotex.descriptors.DeepEmbedding
  model: facebook/dinov2-small
  size: 224
  device: auto
