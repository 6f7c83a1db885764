# Embedded sample: synthetic biopsies, with the stage of fibrosis of each; for task=grade.
sample: fibrosis
labels: labels.csv
label: stage
