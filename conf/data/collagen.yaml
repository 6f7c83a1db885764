# Embedded sample: synthetic biopsies, with the percentage of collagen in each; for task=regress.
sample: fibrosis
labels: labels.csv
label: collagen
