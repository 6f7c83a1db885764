"""What a table's columns are for, and the data set or model input that they make."""
