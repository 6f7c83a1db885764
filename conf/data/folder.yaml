# Your own images or table, read as the data options say.
sample: null
