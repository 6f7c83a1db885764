# Embedded sample: synthetic CT volumes of lung nodules, with masks. It needs the volumes extra.
sample: nodules
masks: "{stem}_mask.nii"
positive: malignant
