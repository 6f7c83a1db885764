# The UCI chronic kidney disease table, as ARFF or CSV; give the file with --data.
name: ckd
positive: ckd
