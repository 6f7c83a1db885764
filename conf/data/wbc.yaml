# White-cell crops with masks, as Zheng et al. publish them; --data is their folder or one "Dataset N" in it.
name: wbc
subfolder: Dataset 1
labels: "../Class Labels of {folder}.csv"
masks: "{stem}.png"
classes: {"1": neutrophil, "2": lymphocyte, "3": monocyte, "4": eosinophil, "5": basophil}
# Dataset 1 has a single basophil, which no fold could both learn from and test.
smallest_class: 2
