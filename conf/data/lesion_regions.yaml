# Embedded sample: the synthetic lesions as benign and malignant regions, with masks.
sample: lesions
regions: boxes.csv
masks: "{stem}_mask.png"
