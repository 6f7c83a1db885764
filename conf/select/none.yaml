# Keep every feature.
