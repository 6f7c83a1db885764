# Embedded sample: synthetic fields of touching nuclei of three classes, with numbered masks and slides.
sample: fields
masks: "../masks/{stem}.png"
mask_classes: "../classes/{stem}.png"
classes: {"1": lymphocyte, "2": epithelial, "3": fibroblast}
labels: fields.csv
group: slide_id
