# The Wisconsin breast cancer table, 569 rows of 30 measures; embedded.
sample: table
label: diagnosis
positive: malignant
