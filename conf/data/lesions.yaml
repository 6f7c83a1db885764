# Embedded sample: synthetic ultrasound lesions in speckle, with masks and patients.
sample: lesions
masks: "{stem}_mask.png"
