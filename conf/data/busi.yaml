# BUSI breast ultrasound images with lesion masks; --data is the folder of benign, malignant and normal.
name: busi
masks: "{stem}_mask.png"
