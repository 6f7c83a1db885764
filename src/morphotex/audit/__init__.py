"""What is wrong with a data set: what shows before any model is trained, and what the predictions reveal."""
