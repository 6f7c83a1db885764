# Synthetic stained cells with masks and patients; embedded.
sample: cells
masks: "{stem}_mask.png"
