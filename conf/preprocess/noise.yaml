# Add simulated noise to every image; evaluation=noise adds it to held-out images alone.
noise:
  _target_: morphotex.filters.Noise
  kind: salt_pepper
  level: 0.1
