# Cut a share from each edge; margin serves the edges that have none of their own.
crop:
  _target_: morphotex.filters.Crop
  margin: 0.1
  top: null
  left: null
  bottom: null
  right: null
